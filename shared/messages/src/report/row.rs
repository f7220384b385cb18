//! The typed rows of a report. The message, the console and the audit each read these.

use std::fmt;

use panqian_books::portfolio::PortfolioSummary;
use panqian_domain::amount::{Money, Weight};
use panqian_domain::money::{Percent, Price};
use panqian_domain::symbol::Symbol;
use panqian_domain::time::{Date, Moment};
use panqian_quant::signal::Direction;
use rust_decimal::Decimal;

use crate::evidence::{MarketOverview, SignalReading, Unavailable};

/// Begins each line that is about the instrument above it.
pub const INDENT: &str = "　";

/// Lines that stay in one message if they can.
pub struct Row<'a> {
    pub kind: RowKind<'a>,
    pub lines: Vec<Line>,
}

pub enum RowKind<'a> {
    Prose,
    SmallPrint,
    /// Names the rows after it.
    Label,
    /// Sums of money, which a message has only where the user has asked for them.
    Amounts,
    /// A line that names the instrument, and indented lines about it.
    Instrument(Symbol),
    // The console draws the rest from their values, and not from their lines.
    Market(&'a MarketOverview),
    Portfolio(&'a PortfolioSummary),
    Signal(&'a SignalReading),
    Unscored(&'a Unavailable),
    NoHoldings,
}

impl<'a> Row<'a> {
    pub fn new(kind: RowKind<'a>, lines: impl IntoIterator<Item = Line>) -> Self {
        Self { kind, lines: lines.into_iter().collect() }
    }

    pub fn prose(line: impl Into<Line>) -> Self {
        Self::new(RowKind::Prose, [line.into()])
    }

    pub fn symbol(&self) -> Option<Symbol> {
        match self.kind {
            RowKind::Instrument(symbol) => Some(symbol),
            RowKind::Signal(reading) => Some(reading.symbol),
            RowKind::Unscored(item) => item.symbol.parse().ok(),
            _ => None,
        }
    }
}

#[derive(Default)]
pub struct Line(pub Vec<Cell>);

pub enum Cell {
    /// Fixed wording, or text that the evidence holds.
    Text(String),
    /// With the name by which the audit reports it.
    Figure(&'static str, Figure),
}

#[derive(Clone, Copy)]
pub enum Figure {
    Number(Decimal),
    Price(Symbol, Price),
    Change(Percent),
    Weight(Weight),
    Money(Money),
    Gain(Money),
    Date(Date),
    Moment(Moment),
    Direction(Direction),
    /// The direction of the whole market.
    Trend(Direction),
}

impl Figure {
    pub fn number(number: impl Into<Decimal>) -> Self {
        Self::Number(number.into())
    }
}

/// Joins text, `(name, figure)` pairs and other lines into a [`Line`]. A `None` adds nothing.
macro_rules! cells {
    ($($part:expr),* $(,)?) => {{
        use $crate::report::row::Line;
        Line([$(Line::from($part).0),*].into_iter().flatten().collect())
    }};
}
pub(crate) use cells;

impl From<&str> for Line {
    fn from(text: &str) -> Self {
        text.to_owned().into()
    }
}

impl From<String> for Line {
    fn from(text: String) -> Self {
        Self(vec![Cell::Text(text)])
    }
}

impl From<(&'static str, Figure)> for Line {
    fn from((name, figure): (&'static str, Figure)) -> Self {
        Self(vec![Cell::Figure(name, figure)])
    }
}

impl<T: Into<Line>> From<Option<T>> for Line {
    fn from(part: Option<T>) -> Self {
        part.map(T::into).unwrap_or_default()
    }
}

impl fmt::Display for Line {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().try_for_each(|cell| match cell {
            Cell::Text(text) => f.write_str(text),
            Cell::Figure(_, figure) => figure.fmt(f),
        })
    }
}

impl fmt::Display for Figure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Number(number) => number.normalize().fmt(f),
            Self::Price(symbol, price) => symbol.show(price).fmt(f),
            Self::Change(percent) => percent.fmt(f),
            Self::Weight(weight) => weight.fmt(f),
            Self::Money(money) => money.fmt(f),
            Self::Gain(money) => money.signed().fmt(f),
            Self::Date(date) => date.fmt(f),
            Self::Moment(moment) => moment.to_minute().fmt(f),
            Self::Trend(Direction::Hold) => f.write_str("震荡"),
            Self::Direction(direction) | Self::Trend(direction) => direction.fmt(f),
        }
    }
}
