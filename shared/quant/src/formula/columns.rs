//! One instrument's bars as the columns that a formula reads.

use std::sync::{Arc, OnceLock};

use panqian_domain::money::{Price, Traded};
use panqian_domain::refusal::Result;
use panqian_domain::series::{Bar, Series};
use panqian_domain::symbol::InstrumentKind;

/// One value a bar. NaN is "undefined".
pub type BarColumn = Arc<Vec<f64>>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Field {
    Open,
    High,
    Low,
    Close,
    Volume,
    Amount,
    /// An adjusted price over the price that traded.
    Factor,
}

impl Field {
    pub fn named(name: &str) -> Option<Self> {
        Some(match name {
            "O" | "OPEN" => Self::Open,
            "H" | "HIGH" => Self::High,
            "L" | "LOW" => Self::Low,
            "C" | "CLOSE" => Self::Close,
            "V" | "VOL" | "VOLUME" => Self::Volume,
            "AMO" | "AMOUNT" => Self::Amount,
            _ => return None,
        })
    }
}

/// Prices are adjusted from the first bar on, so no later dividend changes an earlier value.
/// Each column is made when it is first read. The default has no bars.
#[derive(Debug, Default)]
pub struct Columns {
    series: Option<Series>,
    first: usize,
    /// `None` where no action falls among the bars.
    factors: Option<BarColumn>,
    made: [OnceLock<BarColumn>; 6],
}

impl Columns {
    /// The bars up to the last, from as far back as the data is sound.
    /// It has to be sound from the bar at `needed_from` on.
    pub fn new(series: &Series, needed_from: usize) -> Result<Self> {
        let needed = series.bars().get(needed_from).unwrap_or(series.last()).date;
        let doubt = series.through(needed).and_then(|earlier| earlier.suspects(0).last());
        let first = doubt.map_or(0, |day| series.bars().partition_point(|bar| bar.date < day));
        let factors = Some(series.factors(first)?).filter(|all| all.iter().any(|&by| by != 1.0));
        let (series, factors) = (Some(series.clone()), factors.map(Arc::new));
        Ok(Self { series, first, factors, made: Default::default() })
    }

    #[inline]
    pub fn bars(&self) -> &[Bar] {
        self.series.as_ref().map_or(&[], |series| &series.bars()[self.first..])
    }

    pub fn closes(&self) -> &[f64] {
        self.column(Field::Close).map_or(&[], |closes| closes)
    }

    pub fn factor(&self, bar: usize) -> f64 {
        self.factors.as_ref().map_or(1.0, |factors| factors[bar])
    }

    /// The raw price from which `bar` moved.
    #[inline]
    pub(crate) fn reference(&self, bar: usize) -> Option<Price> {
        self.series.as_ref()?.reference(self.first + bar)
    }

    /// `None` for a factor that is 1 throughout.
    pub(super) fn column(&self, field: Field) -> Option<&BarColumn> {
        let bars = self.bars().iter();
        let traded = |of: fn(&Bar) -> Option<Traded>, unit: f64| {
            bars.clone().map(|bar| of(bar).map_or(f64::NAN, f64::from) / unit).collect()
        };
        let is_coin =
            self.series.as_ref().is_some_and(|of| of.symbol().kind() == InstrumentKind::Crypto);
        let make = || match field {
            Field::Open => self.adjusted(|bar| bar.open),
            Field::High => self.adjusted(|bar| bar.high),
            Field::Low => self.adjusted(|bar| bar.low),
            Field::Close | Field::Factor => self.adjusted(|bar| bar.close),
            // In 手, as on the user's screen.
            Field::Volume => traded(|bar| bar.volume, if is_coin { 1.0 } else { 100.0 }),
            Field::Amount => traded(|bar| bar.amount, 1.0),
        };
        match field {
            Field::Factor => self.factors.as_ref(),
            _ => Some(self.made[field as usize].get_or_init(|| Arc::new(make()))),
        }
    }

    fn adjusted(&self, of: impl Fn(&Bar) -> Price) -> Vec<f64> {
        let bars = self.bars().iter().enumerate();
        bars.map(|(at, bar)| f64::from(of(bar)) * self.factor(at)).collect()
    }
}
