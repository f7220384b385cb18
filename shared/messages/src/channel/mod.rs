//! The places that a message can go to. All that one service has of its own is a file in `kinds`.

mod address;
mod kinds;
mod reply;
mod request;

use panqian_domain::time::Moment;
use panqian_domain::user::Handle;
use serde::{Deserialize, Serialize};

pub use self::address::Address;
pub use self::kinds::ChannelKind;
pub use self::reply::PostOutcome;
pub use self::request::{Message, Request};

/// A user's channel. Its address is a credential, and is kept only as ciphertext.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Channel {
    /// The same for everyone who shares the address, and no clue to it.
    pub id: String,
    /// One of a kind among the user's channels.
    pub name: Handle,
    pub kind: ChannelKind,
    pub sealed: String,
    /// Whether it gets sums and quantities. No kind of channel is known to reach one person alone.
    pub shows_amounts: bool,
}

/// When one address was last sent to.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Pace {
    sent: Vec<Moment>,
}

impl Pace {
    /// Takes a turn to send, or says when the next one is.
    pub fn take_turn(&mut self, kind: ChannelKind, now: Moment) -> Result<(), Moment> {
        let rates = kind.spec().rates;
        let frees_at = |&(count, seconds): &(usize, i64)| {
            // One more second, since instants are whole seconds and the channel's are not.
            Some(self.sent[self.sent.len().checked_sub(count)?].plus(seconds + 1))
        };
        if let Some(later) = rates.iter().filter_map(frees_at).max().filter(|&at| at > now) {
            return Err(later);
        }
        self.sent.push(now);
        let kept = rates.iter().map(|rate| rate.0).max().unwrap_or(0);
        self.sent.drain(..self.sent.len().saturating_sub(kept));
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use panqian_domain::fixtures::moment;

    use super::*;

    #[test]
    fn a_robots_twenty_first_message_waits_out_the_minute() {
        let (mut pace, start) = (Pace::default(), moment("2026-03-09 08:42"));
        for second in 0..20 {
            assert_eq!(pace.take_turn(ChannelKind::WeCom, start.plus(second)), Ok(()));
        }
        assert_eq!(pace.take_turn(ChannelKind::WeCom, start.plus(60)), Err(start.plus(61)));
        assert_eq!(pace.take_turn(ChannelKind::WeCom, start.plus(61)), Ok(()));
        assert_eq!(pace.take_turn(ChannelKind::WeCom, start.plus(61)), Err(start.plus(62)));
    }
}
