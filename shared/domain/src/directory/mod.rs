//! The list of instruments, and the one resolver that every typed symbol passes.

mod beijing;
mod names;
mod resolve;
mod well_known;

use std::collections::HashMap;
use std::sync::{LazyLock, OnceLock};

use self::names::{Fit, Name};
pub use self::resolve::Resolved;
use crate::instrument::Instrument;
use crate::symbol::{InstrumentKind, Symbol, Venue, is_six_digits};
use crate::text::fold;

/// The lists that a directory holds whole. Only from those does absence prove anything.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Coverage {
    pub stocks: bool,
    pub listed_funds: bool,
    pub open_funds: bool,
}

impl Coverage {
    fn includes(self, kind: InstrumentKind) -> bool {
        match kind {
            InstrumentKind::Stock(_) => self.stocks,
            InstrumentKind::ListedFund => self.listed_funds,
            InstrumentKind::OpenFund => self.open_funds,
            InstrumentKind::Index | InstrumentKind::Crypto => false,
        }
    }
}

#[derive(Debug)]
pub struct Directory {
    names: HashMap<Symbol, String>,
    coverage: Coverage,
    /// Built on the first look-up by name, which most calls never make.
    index: OnceLock<Vec<(Symbol, Name)>>,
}

/// Each built-in symbol with its names, the official one first.
fn well_known() -> impl Iterator<Item = (Symbol, impl Iterator<Item = &'static str>)> {
    well_known::WELL_KNOWN.lines().filter_map(|line| {
        let mut words = line.split(' ');
        Some((words.next()?.parse().ok()?, words))
    })
}

/// The built-in names that mean this instrument and no other.
pub fn short_names(symbol: Symbol) -> impl Iterator<Item = &'static str> {
    well_known().filter(move |(known, _)| *known == symbol).flat_map(|(_, names)| names)
}

impl Directory {
    pub fn built_in() -> &'static Self {
        static BUILT_IN: LazyLock<Directory> = LazyLock::new(|| Directory::new([], false));
        &BUILT_IN
    }

    /// With every list, or with none of them whole.
    pub fn new(listed: impl IntoIterator<Item = Instrument>, complete: bool) -> Self {
        Self::covering(
            listed,
            Coverage { stocks: complete, listed_funds: complete, open_funds: complete },
        )
    }

    /// The built-in names, overlaid with `listed`.
    pub fn covering(listed: impl IntoIterator<Item = Instrument>, coverage: Coverage) -> Self {
        let listed = listed.into_iter();
        let mut names = HashMap::with_capacity(listed.size_hint().0);
        names.extend(
            well_known().filter_map(|(at, mut names)| Some((at, names.next()?.to_owned()))),
        );
        for Instrument { symbol, name } in listed {
            let known = names.entry(symbol).or_default();
            if !name.is_empty() {
                *known = name;
            }
        }
        Self { names, coverage, index: OnceLock::new() }
    }

    /// Whether it lists all that its market has, so that "only one match" means something.
    pub fn is_complete(&self) -> bool {
        let Coverage { stocks, listed_funds, open_funds } = self.coverage;
        stocks && listed_funds && open_funds
    }

    pub fn contains(&self, symbol: Symbol) -> bool {
        self.names.contains_key(&symbol) || self.is_reit(symbol)
    }

    pub fn symbols(&self) -> impl Iterator<Item = Symbol> {
        self.names.keys().copied()
    }

    /// The name is empty where the directory has none.
    pub fn instrument(&self, symbol: Symbol) -> Instrument {
        Instrument { symbol, name: self.names.get(&symbol).cloned().unwrap_or_default() }
    }

    /// Everything that `query` could mean, best first.
    pub fn search(&self, query: &str) -> Vec<Instrument> {
        let folded = fold(query);
        let symbols = match self.resolve(query) {
            _ if is_six_digits(&folded) => self.readings(&folded),
            Ok(found) if resolve::has_code(&folded) => vec![found.instrument.symbol],
            _ => self.matches(&folded).into_iter().map(|(_, symbol)| symbol).collect(),
        };
        symbols.into_iter().map(|symbol| self.instrument(symbol)).collect()
    }

    /// The instruments that have these six digits, in the order of preference.
    fn readings(&self, code: &str) -> Vec<Symbol> {
        let mut known: Vec<_> = beijing::renumbered(code).into_iter().collect();
        known.extend(Symbol::readings(code).into_iter().filter(|&symbol| self.contains(symbol)));
        let may_exist = |symbol: &Symbol| !self.coverage.includes(symbol.kind());
        let unlisted = match known.first().map(|best| best.kind()) {
            // A fund is meant only where no listed security has its digits.
            Some(InstrumentKind::OpenFund) => Symbol::listed(code).filter(may_exist),
            Some(_) => None,
            // A listed code may be new. Any six digits could be a fund's, a bond's included.
            None => {
                Symbol::listed(code).or_else(|| Symbol::readings(code).into_iter().find(may_exist))
            }
        };
        unlisted.into_iter().chain(known).collect()
    }

    /// REITs trade on the exchanges, whose lists of funds leave them out.
    fn is_reit(&self, listed: Symbol) -> bool {
        let fund = Symbol::new(Venue::OffExchange, listed.code());
        let name = fund.and_then(|fund| self.names.get(&fund));
        listed.kind() == InstrumentKind::ListedFund
            && name.is_some_and(|name| name.ends_with("REIT"))
    }

    fn matches(&self, typed: &str) -> Vec<(Fit, Symbol)> {
        let typed = Name::new(typed);
        let fits = |(symbol, name): &(Symbol, Name)| Some((name.fit(&typed)?, *symbol));
        let mut found: Vec<_> = self.index().iter().filter_map(fits).collect();
        found.sort_by_key(|&(fit, symbol)| (fit, symbol.kind(), symbol));
        // One entry an instrument, though it has several names or is listed as a fund as well.
        let mut seen = std::collections::HashSet::new();
        found.retain(|&(_, symbol)| seen.insert(self.listed_twin(symbol).unwrap_or(symbol)));
        found
    }

    /// Fund lists repeat each ETF and LOF under its exchange code.
    fn listed_twin(&self, fund: Symbol) -> Option<Symbol> {
        let listed = Symbol::listed(fund.code())?;
        let is_twin = fund.kind() == InstrumentKind::OpenFund
            && listed.kind() == InstrumentKind::ListedFund
            && self.contains(listed);
        is_twin.then_some(listed)
    }

    fn index(&self) -> &[(Symbol, Name)] {
        self.index.get_or_init(|| {
            let listed = self.names.iter().map(|(&symbol, name)| (symbol, Name::new(name)));
            let short =
                well_known().flat_map(|(at, names)| names.map(move |name| (at, Name::new(name))));
            listed.chain(short).collect()
        })
    }
}
