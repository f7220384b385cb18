//! The signal. `docs/signal.md` gives the formula, and a change to it is a new [`FORMULA`].

use std::fmt;

use panqian_domain::money::Percent;
use panqian_domain::refusal::{Code, Result};
use panqian_domain::series::Series;
use rust_decimal::Decimal;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub const FORMULA: &str = "panqian-signal@1";
pub const BUY_FROM: u8 = 70;
pub const SELL_UP_TO: u8 = 30;

pub const DAYS_A_YEAR: f64 = 242.0;
/// The yearly volatility at which the volatility factor is one half.
const USUAL_VOLATILITY: f64 = 0.30;
/// Below this yearly volatility a price is as good as still, and its noise is no trend.
const CASH_LIKE_VOLATILITY: f64 = 0.005;
/// The move, in standard deviations, that makes a factor 0.88.
const STRONG_MOVE: f64 = 1.5;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum Window {
    #[serde(rename = "1d")]
    Day,
    #[serde(rename = "5d")]
    Week,
    #[default]
    #[serde(rename = "20d")]
    Month,
}

impl Window {
    pub const ALL: [Self; 3] = [Self::Day, Self::Week, Self::Month];

    /// The days over which momentum is measured.
    pub fn days(self) -> usize {
        match self {
            Self::Day => 1,
            Self::Week => 5,
            Self::Month => 20,
        }
    }

    /// The days over which trend and volatility are measured.
    pub fn lookback(self) -> usize {
        match self {
            Self::Day => 5,
            Self::Week => 20,
            Self::Month => 60,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Direction {
    Buy,
    Hold,
    Sell,
}

impl Direction {
    pub fn of(score: u8) -> Self {
        match score {
            BUY_FROM.. => Self::Buy,
            ..=SELL_UP_TO => Self::Sell,
            _ => Self::Hold,
        }
    }
}

/// As a description: the score has no record that would support a call to buy or sell.
impl fmt::Display for Direction {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Buy => "偏强",
            Self::Hold => "中性",
            Self::Sell => "偏弱",
        })
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Factors<T> {
    pub trend: T,
    pub momentum: T,
    pub volatility: T,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Signal {
    pub window: Window,
    /// 0 至 100 的整数，不是上涨的概率
    pub score: u8,
    /// buy 是走势偏强，hold 是中性，sell 是偏弱。只是描述，不得据此建议买卖
    pub direction: Direction,
    /// 各在 0 至 1 之间；volatility 越高表示走势越平稳
    pub factors: Factors<f64>,
    /// 收盘价高于均线的幅度（%）
    pub over_mean_pct: Percent,
    /// 窗口内的涨跌幅（%）
    pub window_change_pct: Percent,
    pub reasons: Factors<String>,
    pub formula: String,
}

/// Scores the last bar of `series`, from adjusted closes.
pub fn score(series: &Series, window: Window) -> Result<Signal> {
    let (days, lookback, held) = (window.days(), window.lookback(), series.bars().len());
    let from = held.checked_sub(lookback + 1).ok_or_else(|| {
        let needed = lookback + 1;
        Code::InsufficientHistory
            .because(format!("历史数据不足：{days}日窗口需要 {needed} 个交易日，现有 {held} 个"))
    })?;
    let factors = series.factors(from)?;
    let closes: Vec<f64> = series.bars()[from..]
        .iter()
        .zip(factors)
        .map(|(bar, by)| f64::from(bar.close) * by)
        .collect();

    let Measures { yearly, over_mean, over_start, trend, momentum, calm } =
        measure(&closes, &squared_returns(&closes), window)
            .ok_or_else(|| Code::CashLike.because("价格几乎不波动，与现金相当，不作评分"))?;
    let score = combine(trend, momentum, calm);
    let unit = |hundredths| f64::from(hundredths) / 100.0;
    let (over_mean_pct, window_change_pct) = (percent(over_mean), percent(over_start));
    Ok(Signal {
        window,
        score,
        direction: Direction::of(score),
        factors: Factors { trend: unit(trend), momentum: unit(momentum), volatility: unit(calm) },
        over_mean_pct,
        window_change_pct,
        reasons: Factors {
            trend: format!(
                "{}{lookback}日均线 {}",
                pick(over_mean, "高于", "低于"),
                gap(over_mean_pct)
            ),
            momentum: format!(
                "近{days}日{} {}",
                pick(over_start, "上涨", "下跌"),
                gap(window_change_pct)
            ),
            volatility: format!("近{lookback}日年化波动率 {:.1}%，{}", yearly * 100.0, swing(calm)),
        },
        formula: FORMULA.to_owned(),
    })
}

/// The score at each of a run of adjusted closes, where there is one.
pub fn scores(closes: &[f64], window: Window) -> impl Iterator<Item = Option<u8>> {
    let squares = squared_returns(closes);
    (0..closes.len()).map(move |last| {
        let first = last.checked_sub(window.lookback())?;
        let found = measure(&closes[first..=last], &squares[first..last], window)?;
        Some(combine(found.trend, found.momentum, found.calm))
    })
}

struct Measures {
    yearly: f64,
    over_mean: f64,
    over_start: f64,
    trend: i32,
    momentum: i32,
    calm: i32,
}

fn squared_returns(closes: &[f64]) -> Vec<f64> {
    closes.windows(2).map(|pair| (pair[1] / pair[0]).ln().powi(2)).collect()
}

/// From the closes of one lookback. `None` for a price that is as good as still.
fn measure(closes: &[f64], squares: &[f64], window: Window) -> Option<Measures> {
    let (days, lookback) = (window.days(), window.lookback());
    let span = lookback as f64;
    let daily = (squares.iter().sum::<f64>() / span).sqrt();
    let yearly = daily * DAYS_A_YEAR.sqrt();
    let close = closes[lookback];
    let over_mean = close / (closes[1..].iter().sum::<f64>() / span);
    let over_start = close / closes[lookback - days];
    (yearly >= CASH_LIKE_VOLATILITY).then(|| Measures {
        yearly,
        over_mean,
        over_start,
        // A random walk strays from its own mean by about √(n/3) daily moves, and from its start by √n.
        trend: hundredths(strength(over_mean, daily * (span / 3.0).sqrt())),
        momentum: hundredths(strength(over_start, daily * (days as f64).sqrt())),
        calm: hundredths(1.0 / (1.0 + (yearly / USUAL_VOLATILITY).powi(2))),
    })
}

/// Trend and momentum give the direction. Volatility has none, and only draws a score towards 50.
/// It works on the factors as published, so that a reader can check it by hand.
fn combine(trend: i32, momentum: i32, calm: i32) -> u8 {
    let lean = (6 * trend + 4 * momentum - 500) * (600 + 4 * calm);
    (50 + (lean + lean.signum() * 5_000) / 10_000) as u8
}

fn strength(ratio: f64, usual_move: f64) -> f64 {
    0.5 + 0.5 * (ratio.ln() / usual_move / STRONG_MOVE).tanh()
}

fn hundredths(factor: f64) -> i32 {
    (factor * 100.0).round() as i32
}

fn pick(ratio: f64, above: &'static str, below: &'static str) -> &'static str {
    if ratio >= 1.0 { above } else { below }
}

fn percent(ratio: f64) -> Percent {
    Percent::new(Decimal::new(((ratio - 1.0) * 10_000.0).round() as i64, 2))
}

fn gap(percent: Percent) -> String {
    format!("{:.2}%", percent.decimal().abs())
}

fn swing(calm: i32) -> &'static str {
    match calm {
        70.. => "走势平稳",
        40.. => "波动适中",
        _ => "波动较大",
    }
}

#[cfg(test)]
mod tests {
    use panqian_domain::fixtures::{payout, seeded, series};
    use proptest::prelude::*;

    use super::*;

    const SIX_DAYS: [f64; 6] = [1400.0, 1410.0, 1395.0, 1420.0, 1435.0, 1442.0];

    #[test]
    fn the_worked_example_of_the_manual_holds() {
        let signal = score(&series("600519.SH", &SIX_DAYS), Window::Day).unwrap();
        assert_eq!(signal.factors, Factors { trend: 0.80, momentum: 0.64, volatility: 0.75 });
        assert_eq!((signal.score, signal.direction), (71, Direction::Buy));
        assert_eq!(
            [signal.over_mean_pct, signal.window_change_pct].map(|it| it.to_string()),
            ["+1.52%", "+0.49%"]
        );
        assert_eq!(signal.reasons.trend, "高于5日均线 1.52%");
        assert_eq!(signal.reasons.momentum, "近1日上涨 0.49%");
    }

    #[test]
    fn seventy_is_buy_and_thirty_is_sell() {
        use Direction::*;
        assert_eq!([30, 31, 69, 70].map(Direction::of), [Sell, Hold, Hold, Buy]);
    }

    #[test]
    fn what_cannot_be_scored_says_why() {
        let why = |closes, window| score(&series("510300.SH", closes), window).unwrap_err().code;
        assert_eq!(why(&SIX_DAYS, Window::Month), Code::InsufficientHistory);
        assert_eq!(
            why(&[100.0, 100.002, 99.998, 100.0, 100.001, 100.0], Window::Day),
            Code::CashLike
        );
        assert_eq!(why(&[2.0, 2.0, 2.0, 1.0, 1.01, 1.0], Window::Day), Code::SuspectData);
    }

    fn any_closes() -> impl Strategy<Value = Vec<f64>> {
        prop::collection::vec(-0.04..0.04f64, 62..90).prop_map(|moves| {
            let walk = moves.iter().scan(1000.0, |close: &mut f64, step| {
                *close = (*close * (1.0 + step)).round();
                Some(*close)
            });
            walk.collect()
        })
    }

    #[test]
    fn a_split_never_changes_a_score() {
        proptest!(seeded(), |(closes in any_closes(), at in 1..60usize)| {
            let halve = |(index, close): (usize, &f64)| if index < at { *close } else { close / 2.0 };
            let halved: Vec<f64> = closes.iter().enumerate().map(halve).collect();
            let split = payout(series("510300.SH", &halved), at, "0", "1");
            let plain = series("510300.SH", &closes);
            prop_assert_eq!(score(&split, Window::Month), score(&plain, Window::Month));
        });
    }

    #[test]
    fn later_bars_never_change_an_earlier_score() {
        proptest!(seeded(), |(closes in any_closes(), cut in 21..62usize)| {
            let whole = series("600519.SH", &closes);
            let earlier = whole.through(whole.bars()[cut - 1].date).unwrap();
            let alone = series("600519.SH", &closes[..cut]);
            prop_assert_eq!(score(&earlier, Window::Week), score(&alone, Window::Week));
            let in_the_run = scores(&closes, Window::Week).nth(cut - 1).unwrap();
            prop_assert_eq!(in_the_run, Some(score(&alone, Window::Week).unwrap().score));
        });
    }

    #[test]
    fn scores_span_the_scale_and_mirror_around_fifty() {
        assert_eq!((combine(100, 100, 100), combine(0, 0, 100)), (100, 0));
        proptest!(seeded(), |(trend in 0..=100, momentum in 0..=100, calm in 0..=100)| {
            let mirrored = combine(100 - trend, 100 - momentum, calm);
            prop_assert_eq!(combine(trend, momentum, calm) + mirrored, 100);
        });
    }
}
