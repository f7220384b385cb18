//! Profiles, and who owns the install.

mod channel_settings;
mod channels;

use panqian_domain::refusal::{Code, Refusal, Result, invalid};
use panqian_domain::symbol::Symbol;
use panqian_domain::text::echo;
use panqian_domain::time::Time;
use panqian_domain::user::{Handle, RiskLevel};
use panqian_messages::profile::{POSITIONS_MAX, Profile};
use panqian_store::{Installation, Key, installation};

use self::channel_settings::SealedChannel;
pub use self::channel_settings::{Amounts, ChannelSettings, NewChannel};
use crate::access::subject::Subject;
use crate::access::{Access, records};
use crate::market_view::MARKET_TIMEOUT;

/// `None` leaves a setting as it is.
#[derive(Default)]
pub struct Settings {
    pub risk_level: Option<RiskLevel>,
    /// Codes or names, as typed.
    pub positions: Option<Vec<String>>,
    pub add_positions: Vec<String>,
    pub remove_positions: Vec<String>,
    pub channels: ChannelSettings,
    pub push_enabled: Option<bool>,
    pub preferred_time: Option<Time>,
    pub afternoon_report: Option<bool>,
    pub closing_report: Option<bool>,
}

impl Settings {
    pub fn is_empty(&self) -> bool {
        let switches = [self.push_enabled, self.afternoon_report, self.closing_report];
        self.positions.is_none()
            && self.add_positions.is_empty()
            && self.remove_positions.is_empty()
            && self.risk_level.is_none()
            && self.channels.is_empty()
            && self.preferred_time.is_none()
            && switches == [None; 3]
    }
}

/// Settings with their names resolved and their addresses sealed.
struct Change {
    settings: Settings,
    positions: Option<Vec<Symbol>>,
    added: Vec<Symbol>,
    /// Each as typed, with all that it could mean.
    removed: Vec<(String, Vec<Symbol>)>,
    channels: Vec<SealedChannel>,
    notes: Vec<String>,
}

impl Change {
    fn apply_to(&self, profile: &mut Profile) -> Result<()> {
        let (settings, Profile { positions, schedule, .. }) = (&self.settings, &mut *profile);
        assign(positions, &self.positions);
        for (typed, readings) in &self.removed {
            let held = positions.len();
            positions.retain(|symbol| !readings.contains(symbol));
            match held - positions.len() {
                1 => {}
                0 => return Err(Code::NotFound.because(format!("自选里没有“{typed}”"))),
                _ => {
                    return Err(Code::AmbiguousSymbol
                        .because(format!("自选里不止一只是“{typed}”，请用完整代码指明")));
                }
            }
        }
        let new: Vec<_> = self.added.iter().filter(|symbol| !positions.contains(symbol)).collect();
        positions.extend(new);
        if positions.len() > POSITIONS_MAX {
            return Err(too_many_positions());
        }
        assign(&mut schedule.push_enabled, &settings.push_enabled);
        assign(&mut schedule.preferred_time, &settings.preferred_time);
        assign(&mut schedule.afternoon_report, &settings.afternoon_report);
        assign(&mut schedule.closing_report, &settings.closing_report);
        assign(&mut profile.risk_level, &settings.risk_level);
        settings.channels.apply_to(&mut profile.channels, &self.channels)
    }
}

pub struct Saved {
    pub profile: Profile,
    /// How each code that had several readings was taken.
    pub notes: Vec<String>,
}

impl Access {
    /// Creates or changes a profile. The first user is the owner.
    pub async fn set_user(&self, user: &Handle, settings: Settings) -> Result<Saved> {
        self.check_keys().await?;
        let change = self.prepare_change(settings).await?;
        let install = Installation { owner: user.clone(), is_replay: self.store.is_replaying() };
        let found = |stored: &mut Option<Installation>| {
            stored.get_or_insert_with(|| install.clone());
            Ok(())
        };
        self.store.update(&installation(), found).await?;
        self.save(&records::profile(user), Ok(Profile::new(user.clone())), change).await
    }

    /// Changes the profile of a user who exists, or of any guest.
    pub async fn change_profile(&self, subject: &Subject, settings: Settings) -> Result<Saved> {
        let change = self.prepare_change(settings).await?;
        match subject {
            Subject::User(user) => {
                self.save(&records::profile(user), Err(no_such_user(user)), change).await
            }
            Subject::Guest(id_hash) => {
                let profile = self.edit_guest(id_hash, |profile| change.apply_to(profile)).await?;
                Ok(Saved { profile, notes: change.notes })
            }
        }
    }

    /// Changes what no [`Settings`] cover, for a user who exists.
    pub(crate) async fn edit_profile(
        &self,
        user: &Handle,
        edit: impl Fn(&mut Profile) -> Result<()>,
    ) -> Result<Profile> {
        self.apply(&records::profile(user), Err(no_such_user(user)), edit).await
    }

    pub async fn profile_of(&self, subject: &Subject) -> Result<Profile> {
        match subject {
            Subject::User(user) => self.profile(user).await,
            Subject::Guest(id_hash) => self.guest_profile(id_hash).await,
        }
    }

    pub async fn profile(&self, user: &Handle) -> Result<Profile> {
        self.store.get(&records::profile(user)).await?.ok_or_else(|| no_such_user(user))
    }

    pub async fn profiles(&self) -> Result<Vec<Profile>> {
        self.store.list(&records::profiles()).await?.into_iter().collect()
    }

    pub async fn owner(&self) -> Result<Option<Handle>> {
        Ok(self.store.get(&installation()).await?.map(|install| install.owner))
    }

    /// If any setting is refused, none is applied.
    async fn prepare_change(&self, settings: Settings) -> Result<Change> {
        let replacing = settings.positions.as_deref().unwrap_or_default();
        let lists = [replacing, &settings.add_positions, &settings.remove_positions];
        if lists.iter().any(|typed| typed.len() > POSITIONS_MAX) {
            return Err(too_many_positions());
        }
        let (market_view, mut notes) = (self.markets.view(MARKET_TIMEOUT).await?, Vec::new());
        let mut resolve = async |typed: &[String]| {
            let picks = market_view.resolve_all_known(typed).await?;
            notes.extend(picks.notes);
            Ok::<_, Refusal>(picks.symbols)
        };
        let replaced = resolve(replacing).await?;
        let added = resolve(&settings.add_positions).await?;
        let channels = self.seal_channels(&settings.channels.add).await?;
        // What is removed is looked for among what is held, so that 平安 or 000001 is no riddle.
        let mut removed = Vec::new();
        for typed in &settings.remove_positions {
            let readings = match market_view.resolve(typed).await {
                Ok(found) => [vec![found.instrument], found.others].concat(),
                Err(refusal) if refusal.code == Code::AmbiguousSymbol => refusal.candidates,
                Err(refusal) => return Err(refusal),
            };
            removed.push((echo(typed), readings.iter().map(|reading| reading.symbol).collect()));
        }
        let positions = settings.positions.is_some().then_some(replaced);
        Ok(Change { settings, positions, added, removed, channels, notes })
    }

    async fn save(
        &self,
        key: &Key<Profile>,
        if_new: Result<Profile>,
        change: Change,
    ) -> Result<Saved> {
        let profile = self.apply(key, if_new, |profile| change.apply_to(profile)).await?;
        Ok(Saved { profile, notes: change.notes })
    }

    async fn apply(
        &self,
        key: &Key<Profile>,
        if_new: Result<Profile>,
        edit: impl Fn(&mut Profile) -> Result<()>,
    ) -> Result<Profile> {
        let apply = |stored: &mut Option<Profile>| {
            let profile = stored.take().map_or_else(|| if_new.clone(), Ok)?;
            let profile = stored.insert(profile);
            edit(profile)?;
            profile.take_effect(self.clock.now());
            Ok(profile.clone())
        };
        self.store.update(key, apply).await
    }
}

pub(crate) fn no_such_user(user: &Handle) -> Refusal {
    Code::NotFound.because(format!("没有用户 {user}，请先运行 panqian user set {user}"))
}

fn too_many_positions() -> Refusal {
    invalid(format!("自选最多 {POSITIONS_MAX} 只"))
}

fn assign<T: Clone>(setting: &mut T, given: &Option<T>) {
    if let Some(given) = given {
        setting.clone_from(given);
    }
}
