//! A user's channels: sealing their addresses, and trying one out.

use panqian_domain::refusal::{Code, Result, invalid};
use panqian_domain::time::MINUTE;
use panqian_domain::user::Handle;
use panqian_messages::channel::{Channel, Pace};
use panqian_messages::profile::GRACE;
use panqian_messages::report::Report;
use panqian_store::ids::random_id;
use url::Host;

use super::channel_settings::{SealedChannel, position};
use super::{ChannelSettings, NewChannel, Settings};
use crate::access::subject::Subject;
use crate::access::{Access, records};
use crate::sender::{Address, Message, Receipt};

const TESTS_A_MINUTE: u64 = 3;

impl Access {
    /// For someone who need not hold this machine, and so may not aim a message at it.
    pub async fn change_channels(&self, user: &Handle, channels: ChannelSettings) -> Result<()> {
        if !channels.add.iter().all(|new| is_public(&new.address)) {
            return Err(invalid("这里只能添加公网域名的 https 地址，本机地址请用命令行添加"));
        }
        let settings = Settings { channels, ..Settings::default() };
        self.change_profile(&Subject::User(user.clone()), settings).await.map(drop)
    }

    /// Posts one message, once. Whoever asked sees the receipt, so no delivery is recorded.
    pub async fn test_channel(&self, user: &Handle, name: &Handle) -> Result<Receipt> {
        let (channels, now) = (self.profile(user).await?.channels, self.clock.now());
        let Channel { id, kind, sealed, .. } = &channels[position(&channels, name)?];
        let address: Address = self.vault.unseal(sealed).await?.parse()?;
        let minute = self.clock.wall_time().unix() / MINUTE;
        // It takes a turn like any message, so that it cannot get a shared robot throttled.
        let take_turn = |pace: &mut Option<Pace>| {
            Ok(pace.get_or_insert_default().take_turn(*kind, now).is_ok())
        };
        if self.store.count(&records::test_messages(user), minute).await? > TESTS_A_MINUTE
            || !self.store.update(&records::pace(id), take_turn).await?
        {
            return Err(Code::RateLimited.because("消息发得太频繁，请稍后再试"));
        }
        let lines = vec![format!("收到这条消息，说明 {user} 的推送渠道“{name}”已经接通。")];
        let text = Report::notice(now.date(), "测试消息", lines)
            .parts(kind.format(), kind.bytes_max())
            .concat();
        let message = Message { id: random_id(), text, now, deadline: now.plus(GRACE) };
        Ok(self.sender.post(&address, &message).await)
    }

    pub(super) async fn seal_channels(&self, new: &[NewChannel]) -> Result<Vec<SealedChannel>> {
        let mut channels: Vec<SealedChannel> = Vec::new();
        for NewChannel { name, address } in new {
            let id = self.vault.fingerprint(&address.identity()).await?;
            if channels.iter().any(|channel| channel.id == id) {
                return Err(invalid("同一个推送地址写了两次"));
            }
            let sealed = self.vault.seal(&address.expose()).await?;
            channels.push(SealedChannel { id, name: name.clone(), kind: address.kind, sealed });
        }
        Ok(channels)
    }
}

/// A public name may still resolve to a private host, which then has no certificate for it.
fn is_public(address: &Address) -> bool {
    let Some(Host::Domain(name)) = address.url.host() else { return false };
    let zone = name.trim_end_matches('.').rsplit_once('.').map(|(_, zone)| zone);
    address.url.scheme() == "https"
        && zone.is_some_and(|zone| !["localhost", "local", "internal"].contains(&zone))
}
