//! What prices did after the signal's calls, beside what they did on any day.
//!
//! Calls on neighbouring days share their returns, and calls on one day share the market. So the
//! uncertainty comes from the number of independent calls, which is far below the number of calls.

use std::collections::BTreeSet;
use std::fmt;

use panqian_domain::calendar::{CLOSE, OPEN};
use panqian_domain::limits::PastLimits;
use panqian_domain::money::Percent;
use panqian_domain::refusal::Result;
use panqian_domain::rules::{is_money_fund, money_fund_refusal};
use panqian_domain::symbol::InstrumentKind;
use panqian_domain::time::{Date, Moment, time};
use schemars::JsonSchema;
use serde::Serialize;

use crate::backtest::metrics::{mean, median, percent};
use crate::backtest::{InstrumentHistory, SAMPLE_MIN, unsigned};
use crate::formula::Columns;
use crate::signal::{self, Direction, Window};

/// Trading days from the day of entry, so that even the shortest obeys T+1.
pub const HORIZONS: [usize; 3] = [1, 5, 20];
const DIRECTIONS: [Direction; 3] = [Direction::Buy, Direction::Hold, Direction::Sell];
/// For 95% confidence.
const Z: f64 = 1.959_964;

#[derive(Clone, Copy, Debug)]
pub struct Pushed {
    pub sent_at: Moment,
    pub score: u8,
}

#[derive(Clone, Debug, Default, Serialize, JsonSchema)]
pub struct CallStatistics {
    pub symbols: usize,
    #[schemars(with = "Option<String>")]
    pub from: Option<Date>,
    #[schemars(with = "Option<String>")]
    pub to: Option<Date>,
    pub calls: usize,
    /// 还不满 20 个交易日，只计入已满的期限
    pub pending: usize,
    /// 开盘即涨跌停，没有计入
    pub untradable: usize,
    /// 缺少行情，没有计入
    pub missing: usize,
    pub results: Vec<HitRate>,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct HitRate {
    pub direction: Direction,
    pub days: usize,
    pub n: usize,
    pub independent_n: usize,
    /// sell 为下跌的比例，buy 和 hold 为上涨的比例
    pub rate_pct: Percent,
    pub interval_pct: [Percent; 2],
    pub base_rate_pct: Percent,
    pub mean_pct: Percent,
    pub base_mean_pct: Percent,
    pub median_pct: Percent,
    /// 最不利的一次；sell 为最大涨幅
    pub worst_pct: Percent,
    pub verdict: Verdict,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    TooFew,
    NoEdge,
    AboveBase,
    BelowBase,
}

/// One call at one horizon.
struct Sample {
    entered: Date,
    direction: Direction,
    /// A run of days with one direction, on one symbol.
    episode: usize,
    change: f64,
    base_rate: f64,
    base_mean: f64,
}

#[derive(Default)]
pub struct Scorer {
    record: CallStatistics,
    samples: [Vec<Sample>; HORIZONS.len()],
    episodes: usize,
}

impl Scorer {
    /// The call at each close from `from` on, since the last day of doubtful data.
    pub fn replay(
        &mut self,
        history: &InstrumentHistory,
        window: Window,
        from: Option<Date>,
    ) -> Result<()> {
        let columns = sound_columns(history)?;
        let scores = signal::scores(columns.closes(), window).zip(columns.bars()).enumerate();
        let wanted = scores.filter(|(_, (_, bar))| from <= Some(bar.date));
        let calls = wanted.filter_map(|(index, (score, bar))| Some((bar.date, index + 1, score?)));
        self.score(history, &columns, calls.collect());
        Ok(())
    }

    /// Calls that were sent, oldest first. Each enters at the first price that its reader could get.
    pub fn add<'a>(
        &mut self,
        history: &InstrumentHistory,
        calls: impl Iterator<Item = &'a Pushed>,
    ) -> Result<()> {
        let columns = sound_columns(history)?;
        let opens = match history.series.symbol().kind() {
            InstrumentKind::Crypto => time(8, 0, 0, 0),
            InstrumentKind::OpenFund => CLOSE,
            _ => OPEN,
        };
        let entered = calls.map(|&Pushed { sent_at, score }| {
            let entry =
                columns.bars().partition_point(|bar| Moment::at(bar.date, opens) <= sent_at);
            (sent_at.date(), entry, score)
        });
        let (known, too_early): (Vec<_>, Vec<_>) = entered.partition(|&(_, entry, _)| entry > 0);
        self.add_missing(too_early.len());
        self.score(history, &columns, known);
        Ok(())
    }

    pub fn add_missing(&mut self, calls: usize) {
        self.record.calls += calls;
        self.record.missing += calls;
    }

    /// Each call is its date, the bar at whose open it enters, and its score.
    fn score(
        &mut self,
        history: &InstrumentHistory,
        columns: &Columns,
        calls: Vec<(Date, usize, u8)>,
    ) {
        let (Some(&(from, first, _)), Some(&(to, last, _))) = (calls.first(), calls.last()) else {
            return;
        };
        let (bars, closes, record) = (columns.bars(), columns.closes(), &mut self.record);
        let limits = PastLimits::new(history.series.symbol(), &history.name);
        let is_locked = |entry: usize| {
            let (bar, reference) = (bars.get(entry)?, columns.reference(entry)?);
            let limits = limits.on(bar.date, reference, bar.open, bar.high == bar.low)?;
            Some(bar.open >= limits.up || bar.open <= limits.down)
        };
        let change = |entry: usize, days: usize| {
            let close = closes.get(entry + days).filter(|_| is_locked(entry) != Some(true))?;
            // Rounded, so that float noise makes no rise of an unchanged price.
            let paid = f64::from(bars[entry].open) * columns.factor(entry);
            Some(((close / paid - 1.0) * 1e10).round() / 1e10)
        };
        let bases = HORIZONS.map(|days| {
            let all: Vec<f64> = (first..=last).filter_map(|entry| change(entry, days)).collect();
            (DIRECTIONS.map(|direction| rate(direction, &all)), mean(&all))
        });

        record.symbols += 1;
        record.calls += calls.len();
        (record.from, record.to) =
            (record.from.min(Some(from)).or(Some(from)), record.to.max(Some(to)));
        let mut before = None;
        for (_, entry, score) in calls {
            let direction = Direction::of(score);
            self.episodes += usize::from(before.replace(direction) != Some(direction));
            match is_locked(entry) {
                Some(true) => record.untradable += 1,
                _ => record.pending += usize::from(entry + HORIZONS[2] >= bars.len()),
            }
            for ((samples, days), (rates, base_mean)) in
                self.samples.iter_mut().zip(HORIZONS).zip(bases)
            {
                samples.extend(change(entry, days).map(|change| Sample {
                    entered: bars[entry].date,
                    direction,
                    episode: self.episodes,
                    change,
                    base_rate: rates[direction as usize],
                    base_mean,
                }));
            }
        }
    }

    pub fn record(self) -> CallStatistics {
        let horizons = || self.samples.iter().zip(HORIZONS);
        let of =
            |direction| horizons().filter_map(move |(all, days)| outcome(direction, days, all));
        CallStatistics { results: DIRECTIONS.into_iter().flat_map(of).collect(), ..self.record }
    }
}

fn sound_columns(history: &InstrumentHistory) -> Result<Columns> {
    match is_money_fund(history.series.symbol(), &history.name) {
        true => Err(money_fund_refusal()),
        false => Columns::new(&history.series, history.series.bars().len()),
    }
}

fn outcome(direction: Direction, days: usize, all: &[Sample]) -> Option<HitRate> {
    let samples: Vec<_> = all.iter().filter(|sample| sample.direction == direction).collect();
    let each =
        |of: fn(&Sample) -> f64| samples.iter().map(|&sample| of(sample)).collect::<Vec<_>>();
    let changes = each(|sample| sample.change);
    let worse = if direction == Direction::Sell { f64::max } else { f64::min };
    let worst = changes.iter().copied().reduce(worse)?;

    // No more than one for each episode, nor than one for each stretch as long as the horizon.
    let dates = Vec::from_iter(BTreeSet::from_iter(all.iter().map(|sample| sample.entered)));
    let stretch =
        |sample: &&Sample| dates.partition_point(|&day| day < sample.entered) / (days + 1);
    let episodes = BTreeSet::from_iter(samples.iter().map(|sample| sample.episode)).len();
    let independent_n = episodes.min(BTreeSet::from_iter(samples.iter().map(stretch)).len());

    let (rate, base_rate) = (rate(direction, &changes), mean(&each(|sample| sample.base_rate)));
    let [low, high] = wilson(rate, independent_n);
    Some(HitRate {
        direction,
        days,
        n: samples.len(),
        independent_n,
        rate_pct: percent(rate),
        interval_pct: [low, high].map(percent),
        base_rate_pct: percent(base_rate),
        mean_pct: percent(mean(&changes)),
        base_mean_pct: percent(mean(&each(|sample| sample.base_mean))),
        median_pct: percent(median(changes)),
        worst_pct: percent(worst),
        verdict: match base_rate {
            _ if independent_n < SAMPLE_MIN => Verdict::TooFew,
            base if base < low => Verdict::AboveBase,
            base if base > high => Verdict::BelowBase,
            _ => Verdict::NoEdge,
        },
    })
}

/// The share of `changes` that fell, for a sell, or else that rose.
fn rate(direction: Direction, changes: &[f64]) -> f64 {
    let sign = if direction == Direction::Sell { -1.0 } else { 1.0 };
    changes.iter().filter(|&change| change * sign > 0.0).count() as f64 / changes.len() as f64
}

fn wilson(rate: f64, n: usize) -> [f64; 2] {
    let pull = Z * Z / n as f64;
    let reach = (pull * rate * (1.0 - rate) + pull * pull / 4.0).sqrt();
    [-reach, reach].map(|side| (rate + pull / 2.0 + side) / (1.0 + pull))
}

impl CallStatistics {
    /// A brief account has only each direction's longest horizon.
    pub fn lines(&self, title: &str, is_brief: bool) -> Vec<String> {
        let Self { symbols, calls, pending, untradable, missing, .. } = self;
        let heading = match self.from.zip(self.to) {
            Some((from, to)) => format!(
                "{title}：{symbols} 个标的，{from} 至 {to}，{calls} 次信号\
                 （未到期 {pending}，开盘涨跌停 {untradable}，缺数据 {missing}）"
            ),
            None => format!("{title}：没有可统计的信号"),
        };
        let directions = self.results.chunk_by(|a, b| a.direction == b.direction);
        let told = directions.flat_map(|all| &all[if is_brief { all.len() - 1 } else { 0 }..]);
        [heading].into_iter().chain(told.map(HitRate::to_string)).collect()
    }
}

impl fmt::Display for HitRate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { direction, days, independent_n, .. } = self;
        let moved = if *direction == Direction::Sell { "跌" } else { "涨" };
        let [low, high] = self.interval_pct.map(|end| end.decimal().round());
        let (rate, base) = (unsigned(self.rate_pct), unsigned(self.base_rate_pct));
        let verdict = match self.verdict {
            Verdict::TooFew => "样本不足",
            Verdict::NoEdge => "无显著差别",
            Verdict::AboveBase => "高于基准",
            Verdict::BelowBase => "低于基准",
        };
        write!(
            f,
            "{direction}后{days}日{moved} {rate}（{low}~{high}，独立样本 {independent_n}），基准 {base}，{verdict}"
        )
    }
}

#[cfg(test)]
mod tests {
    use panqian_domain::fixtures::{moment, payout, series};
    use panqian_domain::quote::Source;
    use panqian_domain::series::Series;

    use super::*;

    fn history(series: Series) -> InstrumentHistory {
        InstrumentHistory { series, name: "示例".to_owned(), source: Source::Folder }
    }

    #[test]
    fn intervals_agree_with_published_ones() {
        let whole = |rate, n| wilson(rate, n).map(|end| (end * 100.0).round());
        assert_eq!([whole(0.7, 10), whole(0.6, 100)], [[40.0, 89.0], [50.0, 69.0]]);
    }

    #[test]
    fn a_call_enters_after_it_was_sent_and_each_is_accounted_for() {
        // From Friday 10-09. The 13th is ex-dividend, and the 15th opens at its limit.
        let closes = [10.0, 10.0, 9.18, 9.0, 9.9, 9.9];
        let history = history(payout(series("600000.SH", &closes), 2, "1", "0"));
        let calls = [
            ("2026-10-08 09:20", 80),
            ("2026-10-12 09:20", 80),
            ("2026-10-12 15:40", 20),
            ("2026-10-15 09:20", 80),
            ("2026-10-16 09:20", 80),
        ];
        let calls = calls.map(|(at, score)| Pushed { sent_at: moment(at), score });
        let mut scorer = Scorer::default();
        scorer.add(&history, calls.iter()).unwrap();
        let record = scorer.record();
        assert_eq!((record.calls, record.missing, record.untradable, record.pending), (5, 1, 1, 3));
        let means: Vec<_> = record.results.iter().map(|it| it.mean_pct.to_string()).collect();
        assert_eq!(means, ["+2.00%", "-1.96%"]);
        let buy = "偏强后1日涨 100.00%（21~100，独立样本 1），基准 66.67%，样本不足";
        assert_eq!(record.results[0].to_string(), buy);
    }

    #[test]
    fn a_long_trend_is_one_piece_of_evidence() {
        let closes: Vec<_> = (0..200).map(|day| f64::from(1000 + day * 5)).collect();
        let mut scorer = Scorer::default();
        scorer.replay(&history(series("600519.SH", &closes)), Window::Month, None).unwrap();
        let buys = &scorer.record().results[0];
        assert_eq!((buys.n, buys.independent_n, buys.verdict), (138, 1, Verdict::TooFew));
        assert_eq!(buys.rate_pct, buys.base_rate_pct);
    }
}
