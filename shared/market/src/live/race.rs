//! Asks providers in turn within one deadline, and starts the next beside one that is slow.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use futures::future::BoxFuture;
use futures::stream::FuturesUnordered;
use futures::{FutureExt, StreamExt};
use panqian_domain::quote::Source;
use panqian_domain::refusal::{Code, Refusal, Result};
use tokio::time::{Instant, timeout_at};

use super::breaker::Breaker;
use crate::attempt::{Progress, Stage};
use crate::clock::Clock;
use crate::{DataKind, Provider, ProviderError, ProviderResult};

/// From when a request leaves. A healthy provider answers well within this, and two waits still
/// leave a third answer under 3 s.
const HEDGE_AFTER: Duration = Duration::from_millis(1200);
/// A request that has not left by then shares the work with the next provider, and blames nobody.
const QUEUE_MAX: Duration = Duration::from_secs(3);

pub struct Providers {
    providers: Vec<Arc<dyn Provider>>,
    breaker: Breaker,
}

impl Providers {
    pub fn new(providers: Vec<Arc<dyn Provider>>, clock: Clock) -> Self {
        Self { providers, breaker: Breaker::new(clock) }
    }

    /// In the order of `sources`.
    pub(crate) fn serving(&self, sources: &[Source]) -> Vec<&dyn Provider> {
        let find = |&source| self.providers.iter().find(|provider| provider.source() == source);
        sources.iter().filter_map(find).map(Arc::as_ref).collect()
    }

    pub fn race<T>(&self, kind: DataKind, deadline: Instant) -> Race<'_, T> {
        let (name, sources) = kind.name_and_sources();
        Race {
            hedges: kind != DataKind::ExchangeList,
            blames_outrun: !kind.has_one_full_provider(),
            ..self.race_among(name, sources, deadline)
        }
    }

    pub(super) fn race_among<T>(
        &self,
        need: &'static str,
        sources: &[Source],
        deadline: Instant,
    ) -> Race<'_, T> {
        let (resting, waiting): (VecDeque<_>, _) = self
            .serving(sources)
            .into_iter()
            .partition(|provider| self.breaker.is_resting(provider.source(), need));
        let why = ProviderError::broken("连续失败，稍后再试");
        Race {
            breaker: &self.breaker,
            need,
            deadline,
            hedges: true,
            blames_outrun: true,
            waiting,
            running: FuturesUnordered::new(),
            started: Vec::new(),
            misses: resting.iter().map(|provider| (provider.source(), why.clone())).collect(),
        }
    }
}

pub struct Race<'a, T> {
    breaker: &'a Breaker,
    need: &'static str,
    deadline: Instant,
    /// Off for what takes many pages. A second provider would double them, or win with less.
    pub hedges: bool,
    /// Off where no other provider can stand in for the first, which then fails by its timeout alone.
    blames_outrun: bool,
    waiting: VecDeque<&'a dyn Provider>,
    running: FuturesUnordered<BoxFuture<'a, (Source, ProviderResult<T>)>>,
    /// Those in `running`, oldest first.
    started: Vec<(Source, Progress)>,
    misses: Vec<(Source, ProviderError)>,
}

impl<'a, T: 'a> Race<'a, T> {
    /// The first answer, where any answer will do.
    pub async fn first(
        mut self,
        ask: impl Fn(&'a dyn Provider) -> BoxFuture<'a, ProviderResult<T>>,
    ) -> Result<T> {
        self.next(ask).await.ok_or_else(|| self.refusal())
    }

    /// The next answer. A caller that is not content with it asks again.
    pub async fn next(
        &mut self,
        ask: impl Fn(&'a dyn Provider) -> BoxFuture<'a, ProviderResult<T>>,
    ) -> Option<T> {
        loop {
            let next = self.waiting.pop_front();
            if Instant::now() >= self.deadline {
                self.give_up(next);
                return None;
            }
            if let Some(provider) = next {
                let (source, (progress, reply)) = (provider.source(), Progress::of(ask(provider)));
                self.running.push(reply.map(move |reply| (source, reply)).boxed());
                self.started.push((source, progress));
            }
            if self.running.is_empty() {
                return None;
            }
            let Some((source, reply)) = self.reply_before_next_start().await else { continue };
            let earlier = self.started.iter().take_while(|(other, _)| *other != source);
            let outrun: Vec<_> = earlier.filter(|(_, it)| is_silent(it)).map(|it| it.0).collect();
            self.started.retain(|(other, _)| *other != source);
            match reply {
                Ok(answer) => {
                    self.breaker.succeeded(source, self.need);
                    // One that hangs is dropped before it can fail, so being outrun is its failure.
                    if self.blames_outrun {
                        for slow in outrun {
                            self.breaker.failed(slow, self.need);
                        }
                    }
                    return Some(answer);
                }
                Err(ProviderError::NotOffered) => {}
                Err(miss) => {
                    if let ProviderError::Broken(why) = &miss {
                        tracing::info!(?source, need = self.need, why, "provider failed");
                        self.breaker.failed(source, self.need);
                    }
                    let is_settled = matches!(miss, ProviderError::Settled(_));
                    self.misses.push((source, miss));
                    if is_settled {
                        return None;
                    }
                }
            }
        }
    }

    /// Before the first answer.
    pub fn leave_out(&mut self, source: Source) {
        self.waiting.retain(|provider| provider.source() != source);
    }

    /// Notes that a provider's answer lacked what was asked for.
    pub fn lacked(&mut self, source: Source) {
        self.misses.push((source, ProviderError::Unknown));
    }

    /// Why there is no answer, with what each provider did.
    pub fn refusal(&self) -> Refusal {
        if let Some((_, ProviderError::Settled(refusal))) = self.misses.last() {
            return refusal.clone();
        }
        let tried: Vec<_> =
            self.misses.iter().map(|(source, miss)| format!("{source}：{miss}")).collect();
        match self.misses.iter().all(|(_, miss)| *miss == ProviderError::Unknown) {
            true => Code::NoData.because(format!("没有数据，请核对代码（{}）", tried.join("；"))),
            false => {
                Code::MarketUnavailable.because(format!("行情暂时取不到（{}）", tried.join("；")))
            }
        }
    }

    /// `None` at the deadline, or once the next provider should start.
    async fn reply_before_next_start(&mut self) -> Option<(Source, ProviderResult<T>)> {
        loop {
            // A request may leave its queue meanwhile, which brings the next start forward.
            let look_again = self.next_start().min(Instant::now() + HEDGE_AFTER);
            match timeout_at(look_again, self.running.next()).await {
                Ok(finished) => return finished,
                Err(_) if self.next_start() <= Instant::now() => return None,
                Err(_) => {}
            }
        }
    }

    fn next_start(&self) -> Instant {
        let hedges = self.hedges && !self.waiting.is_empty();
        match self.started.last().map(|(_, progress)| progress.stage()) {
            Some(Stage::Sent(at)) if hedges => self.deadline.min(at + HEDGE_AFTER),
            Some(Stage::Queued(at)) if hedges => self.deadline.min(at + QUEUE_MAX),
            _ => self.deadline,
        }
    }

    fn give_up(&mut self, unasked: Option<&dyn Provider>) {
        if self.started.is_empty() {
            self.misses
                .extend(unasked.map(|it| (it.source(), ProviderError::broken("来不及询问"))));
        }
        for (source, progress) in self.started.drain(..) {
            let why = match progress.stage() {
                Stage::Queued(_) => "请求还在排队",
                Stage::Sent(_) => "超时",
            };
            self.misses.push((source, ProviderError::broken(why)));
        }
    }
}

fn is_silent(progress: &Progress) -> bool {
    matches!(progress.stage(), Stage::Sent(at) if at.elapsed() >= HEDGE_AFTER)
}
