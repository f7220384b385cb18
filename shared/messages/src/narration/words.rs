//! What a word can mean.

use std::cmp::Ordering;

use panqian_quant::signal::Direction;
use rust_decimal::Decimal;

use super::facts::InstrumentRole;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Word {
    /// By its place in `Facts::things`.
    Name(usize),
    Group(InstrumentRole),
    Share(Share),
    Claim(Claim),
    Not,
    /// What follows is about the day before.
    From,
    /// What follows is about this, and not the day's price.
    About(Topic),
    Today,
    Nothing,
}

/// How many of a group a claim is about.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Share {
    All,
    Most,
    Rest,
    Only,
    Count(usize),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Topic {
    Score,
    Mean,
    Momentum,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Claim {
    Moved(Ordering),
    Slight,
    /// Within so many places of the first.
    Among(usize, Rank),
    Signal(Direction),
    /// The same, in the words that the market takes too: 偏强, 震荡, 偏弱.
    Trend(Direction),
    Turned,
    Still,
    Unchanged,
    Unscored,
    CashLike,
    /// The number, and its sign if one was written.
    Percent(Decimal, Option<Ordering>),
    Score(Decimal),
    /// That score, or one beyond it that way.
    ScoreFrom(Decimal, Ordering),
    Price(Decimal),
    Act(AdvisedAction),
    /// True or false of the briefing as a whole, whatever the subject.
    Aside(Aside),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Rank {
    /// By the size of the day's move.
    Largest,
    /// An index by its move, and a holding by its score.
    Best,
    Worst,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum AdvisedAction {
    Add,
    /// Buying a high or a low, which no advice recommends.
    Chase,
    Reduce,
    Keep,
    StopLoss,
    /// For a better or a clearer signal.
    Wait,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Aside {
    Mixed,
    /// So many indices moved that way.
    Tally(usize, Ordering),
    MoreMoved(Ordering),
    Caution,
    NewPosition,
    Risk(u8),
    Yesterday,
    /// A year or 0, a month and a day.
    Date(i16, i8, i8),
    Weekday(i8),
    Days(Topic, usize),
}
