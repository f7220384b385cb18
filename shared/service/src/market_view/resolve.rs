//! From what a person typed to instruments: leniently for an answer, strictly for what is kept.

use std::collections::HashSet;

use panqian_domain::directory::{Directory, Resolved};
use panqian_domain::instrument::Instrument;
use panqian_domain::refusal::{Code, Result};
use panqian_domain::symbol::Symbol;
use panqian_domain::text::echo;
use panqian_messages::evidence::Unavailable;

use super::MarketView;

/// What a typed list came to.
#[derive(Debug, Default)]
pub struct Picks {
    /// In the order typed, each once.
    pub symbols: Vec<Symbol>,
    pub notes: Vec<String>,
    pub unresolved: Vec<Unavailable>,
}

impl Picks {
    fn of(found: Vec<Resolved>) -> Self {
        let (mut picks, mut seen) = (Self::default(), HashSet::new());
        for found in found.iter().filter(|found| seen.insert(found.instrument.symbol)) {
            picks.symbols.push(found.instrument.symbol);
            picks.notes.extend(found.note());
        }
        picks
    }

    /// For where a list is taken whole or not at all.
    pub fn or_first_refusal(mut self) -> Result<Self> {
        match self.unresolved.is_empty() {
            true => Ok(self),
            false => Err(self.unresolved.swap_remove(0).refusal),
        }
    }
}

impl MarketView<'_> {
    pub async fn resolve(&self, query: &str) -> Result<Resolved> {
        match Directory::resolve_alone(query) {
            Some(resolved) => resolved,
            None => self.directory().await?.resolve(query),
        }
    }

    pub async fn resolve_all(&self, queries: &[String]) -> Picks {
        let (mut found, mut unresolved) = (Vec::new(), Vec::new());
        for query in queries {
            match self.resolve(query).await {
                Ok(resolved) => found.push(resolved),
                Err(refusal) => unresolved.push(Unavailable {
                    symbol: echo(query),
                    name: String::new(),
                    refusal,
                }),
            }
        }
        Picks { unresolved, ..Picks::of(found) }
    }

    /// For what is saved: never a guess, and never a code that no source knows.
    pub async fn resolve_known(&self, query: &str) -> Result<Resolved> {
        let found = self.resolve(query).await?.settled()?;
        self.check_known(&[found.instrument.symbol]).await?;
        Ok(found)
    }

    /// The same for a list, which is taken whole or not at all.
    pub async fn resolve_all_known(&self, queries: &[String]) -> Result<Picks> {
        let mut found = Vec::new();
        for query in queries {
            found.push(self.resolve(query).await?.settled()?);
        }
        let picks = Picks::of(found);
        self.check_known(&picks.symbols).await?;
        Ok(picks)
    }

    /// The matches, and whether they come from the whole directory.
    pub async fn search(&self, query: &str) -> Result<(Vec<Instrument>, bool)> {
        let directory = self.directory().await?;
        match directory.search(query) {
            matches if matches.is_empty() => Ok((vec![directory.resolve(query)?.instrument], true)),
            matches => Ok((matches, directory.is_complete())),
        }
    }

    /// A quote vouches for what no list has, such as a new listing, an index or a coin.
    async fn check_known(&self, symbols: &[Symbol]) -> Result<()> {
        let mut unlisted = symbols.to_vec();
        unlisted.retain(|&symbol| !Directory::built_in().contains(symbol));
        if unlisted.is_empty() {
            return Ok(());
        }
        let directory = self.directory().await?;
        unlisted.retain(|&symbol| !directory.contains(symbol));
        let Some(unquoted) = self.quotes(&unlisted).await.unavailable.into_iter().next() else {
            return Ok(());
        };
        let Unavailable { symbol, refusal, .. } = unquoted;
        Err(refusal.code.because(match refusal.code {
            Code::NoData | Code::NotListed => format!("查不到 {symbol}：{refusal}"),
            _ => format!("暂时无法核实 {symbol} 是否存在：{refusal}"),
        }))
    }
}
