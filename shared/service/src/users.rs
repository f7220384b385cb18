//! Profiles, and who owns the install.

use panqian_domain::channel::Channel;
use panqian_domain::profile::{CHANNELS_MAX, Handle, POSITIONS_MAX, Profile, RiskLevel};
use panqian_domain::refusal::{Code, Refusal, Result, invalid};
use panqian_domain::time::Time;
use serde::{Deserialize, Serialize};

use crate::push::Address;
use crate::store::{Key, Shelf};
use crate::{App, PATIENCE};

/// Written with the first user, and never again.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Install {
    pub owner: Handle,
    /// Whether it was set up under `--now` or on sample data.
    pub is_replay: bool,
}

/// `None` leaves a setting as it is.
#[derive(Default)]
pub struct Settings {
    pub risk_level: Option<RiskLevel>,
    /// Codes or names, as typed.
    pub positions: Option<Vec<String>>,
    pub channels: Option<Vec<Address>>,
    pub push_enabled: Option<bool>,
    pub preferred_time: Option<Time>,
    pub afternoon_report: Option<bool>,
    pub closing_report: Option<bool>,
}

pub struct Saved {
    pub profile: Profile,
    /// How each code that had several readings was taken.
    pub notes: Vec<String>,
}

impl App {
    /// Creates or changes a profile. If any setting is refused, none is applied.
    pub async fn set_user(&self, user: &Handle, settings: Settings) -> Result<Saved> {
        let (positions, notes) = match &settings.positions {
            Some(typed) if typed.len() > POSITIONS_MAX => {
                return Err(invalid(format!("持仓最多 {POSITIONS_MAX} 只")));
            }
            Some(typed) => {
                let picks =
                    self.desk(PATIENCE).await?.resolve_all(typed).await.or_first_refusal()?;
                (Some(picks.symbols), picks.notes)
            }
            None => (None, Vec::new()),
        };
        let channels = match &settings.channels {
            Some(addresses) => Some(self.seal_channels(addresses).await?),
            None => None,
        };
        let install = Install { owner: user.clone(), is_replay: self.store.is_replaying() };
        (self.store)
            .update(&Key::install(), |stored| {
                stored.get_or_insert_with(|| install.clone());
                Ok(())
            })
            .await?;

        let change = |stored: &mut Option<Profile>| {
            let profile = stored.get_or_insert_with(|| Profile::new(user.clone()));
            assign(&mut profile.risk_level, &settings.risk_level);
            assign(&mut profile.positions, &positions);
            assign(&mut profile.channels, &channels);
            assign(&mut profile.schedule.push_enabled, &settings.push_enabled);
            assign(&mut profile.schedule.preferred_time, &settings.preferred_time);
            assign(&mut profile.schedule.afternoon_report, &settings.afternoon_report);
            assign(&mut profile.schedule.closing_report, &settings.closing_report);
            profile.take_effect(self.now());
            Ok(profile.clone())
        };
        Ok(Saved { profile: self.store.update(&Key::profile(user), change).await?, notes })
    }

    pub async fn profile(&self, user: &Handle) -> Result<Profile> {
        self.store.get(&Key::profile(user)).await?.ok_or_else(|| no_such_user(user))
    }

    pub async fn profiles(&self) -> Result<Vec<Profile>> {
        self.store.list(&Shelf::profiles()).await?.into_iter().collect()
    }

    pub async fn owner(&self) -> Result<Option<Handle>> {
        Ok(self.store.get(&Key::install()).await?.map(|install| install.owner))
    }

    async fn seal_channels(&self, addresses: &[Address]) -> Result<Vec<Channel>> {
        if addresses.len() > CHANNELS_MAX {
            return Err(invalid(format!("推送渠道最多 {CHANNELS_MAX} 个")));
        }
        let mut channels: Vec<Channel> = Vec::new();
        for address in addresses {
            let id = self.vault.fingerprint(&address.identity()).await?;
            if channels.iter().any(|channel| channel.id == id) {
                return Err(invalid("同一个推送地址写了两次"));
            }
            let sealed = self.vault.seal(&address.expose()).await?;
            channels.push(Channel { id, kind: address.kind, sealed });
        }
        Ok(channels)
    }
}

pub(crate) fn no_such_user(user: &Handle) -> Refusal {
    Code::NotFound.because(format!("没有用户 {user}，请先运行 panqian user set {user}"))
}

fn assign<T: Clone>(setting: &mut T, given: &Option<T>) {
    if let Some(given) = given {
        setting.clone_from(given);
    }
}
