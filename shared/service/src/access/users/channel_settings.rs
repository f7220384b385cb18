//! Changes to a user's channels. None goes unless it is named, and none gets amounts unasked.

use std::str::FromStr;

use panqian_domain::refusal::{Code, Refusal, Result, invalid};
use panqian_domain::user::Handle;
use panqian_messages::channel::{Channel, ChannelKind};
use panqian_messages::profile::CHANNELS_MAX;

use crate::sender::Address;

/// Applied in the order of its fields.
#[derive(Default)]
pub struct ChannelSettings {
    pub remove: Vec<Handle>,
    pub remove_all: bool,
    pub add: Vec<NewChannel>,
    pub amounts: Vec<Amounts>,
}

/// Typed as `[NAME=]KIND:URL`.
pub struct NewChannel {
    pub name: Option<Handle>,
    pub address: Address,
}

/// Switches sums and quantities on or off.
#[derive(Clone, Debug)]
pub struct Amounts {
    /// `None` stands for the channels that are being added or, if there are none, for all.
    pub channel: Option<Handle>,
    pub are_on: bool,
}

/// A new channel whose address has been encrypted.
pub(super) struct SealedChannel {
    pub id: String,
    pub name: Option<Handle>,
    pub kind: ChannelKind,
    pub sealed: String,
}

impl FromStr for NewChannel {
    type Err = Refusal;

    fn from_str(text: &str) -> Result<Self> {
        // A URL has an `=` of its own, but only after the colon.
        match text.split_once('=').filter(|(name, _)| !name.contains(':')) {
            Some((name, address)) => {
                Ok(Self { address: address.parse()?, name: Some(name.trim().parse()?) })
            }
            None => Ok(Self { name: None, address: text.parse()? }),
        }
    }
}

impl ChannelSettings {
    /// Adds these, and leaves the rest as they are.
    pub fn adding(add: Vec<NewChannel>) -> Self {
        Self { add, ..Self::default() }
    }

    pub(super) fn is_empty(&self) -> bool {
        !self.remove_all && self.remove.is_empty() && self.add.is_empty() && self.amounts.is_empty()
    }

    /// `added` are `self.add`, sealed.
    pub(super) fn apply_to(
        &self,
        channels: &mut Vec<Channel>,
        added: &[SealedChannel],
    ) -> Result<()> {
        for name in &self.remove {
            channels.remove(position(channels, name)?);
        }
        if self.remove_all {
            channels.clear();
        }
        for new in added {
            add(channels, new)?;
        }
        for Amounts { channel: name, are_on } in &self.amounts {
            match name {
                Some(name) => {
                    let at = position(channels, name)?;
                    channels[at].shows_amounts = *are_on;
                }
                None if *are_on && channels.is_empty() => {
                    return Err(invalid("金额按渠道开启，请先添加推送渠道"));
                }
                None => {
                    for channel in channels.iter_mut() {
                        if added.is_empty() || added.iter().any(|new| new.id == channel.id) {
                            channel.shows_amounts = *are_on;
                        }
                    }
                }
            }
        }
        Ok(())
    }
}

/// An address that the user already has takes the new format, secret and name, and keeps the rest.
fn add(channels: &mut Vec<Channel>, new: &SealedChannel) -> Result<()> {
    let others = channels.iter().filter(|channel| channel.id != new.id);
    let taken: Vec<_> = others.map(|channel| channel.name.clone()).collect();
    if let Some(name) = new.name.as_ref().filter(|name| taken.contains(name)) {
        return Err(invalid(format!("已经有名为“{name}”的渠道，请换一个名字，或先删除它")));
    }
    if taken.len() >= CHANNELS_MAX {
        return Err(invalid(format!("推送渠道最多 {CHANNELS_MAX} 个")));
    }
    let SealedChannel { id, name, kind, sealed } = new;
    match channels.iter_mut().find(|channel| channel.id == *id) {
        Some(known) => {
            (known.kind, known.sealed) = (*kind, sealed.clone());
            if let Some(name) = name {
                known.name = name.clone();
            }
        }
        None => channels.push(Channel {
            id: id.clone(),
            name: name.clone().unwrap_or_else(|| kind.free_name(&taken)),
            kind: *kind,
            sealed: sealed.clone(),
            shows_amounts: false,
        }),
    }
    Ok(())
}

/// The refusal leaves out what was typed, which may be a pasted key.
pub(super) fn position(channels: &[Channel], name: &Handle) -> Result<usize> {
    channels.iter().position(|channel| channel.name == *name).ok_or_else(|| {
        let names: Vec<_> = channels.iter().map(|channel| channel.name.to_string()).collect();
        let known = if names.is_empty() { "无".to_owned() } else { names.join("、") };
        Code::NotFound.because(format!("没有这个名字的推送渠道。现有的渠道：{known}"))
    })
}
