//! A strategy and its results in words, the same in the terminal, a tool's text and a page.

use std::collections::BTreeMap;
use std::fmt::{self, Display};

use panqian_domain::money::Percent;
use panqian_domain::text::one_line;

use super::program::TradeReason;
use super::report::{BacktestSummary, Benchmark, FinalHolding, Trade, UnfilledOrder};
use super::strategy::{Period, Rules, Sizing, TradingPlan};
use super::sweep::{Sweep, Trial};

const UNDEFINED: &str = "—";

impl TradingPlan {
    pub fn name(&self) -> String {
        match self {
            Self::Rules(_) => "规则策略".to_owned(),
            Self::Hold => "买入持有".to_owned(),
            Self::Dca { every, .. } => format!("{every}定投"),
            Self::Rebalance { every, .. } => format!("{every}再平衡"),
        }
    }

    /// Its settings, each with a label.
    pub fn terms(&self) -> Vec<(&'static str, String)> {
        match self {
            Self::Rules(rules) => rules.terms(),
            Self::Hold => vec![("仓位", "各标的均分资金".to_owned())],
            Self::Dca { amount, .. } => vec![("每期金额", amount.to_string())],
            Self::Rebalance { weights, .. } if weights.is_empty() => {
                vec![("权重", "均等".to_owned())]
            }
            Self::Rebalance { weights, .. } => {
                let weights: Vec<_> = weights.iter().map(|weight| format!("{weight}%")).collect();
                vec![("权重", weights.join("、"))]
            }
        }
    }
}

impl Rules {
    fn terms(&self) -> Vec<(&'static str, String)> {
        let sizing = match self.sizing {
            Sizing::Equal => "各标的均分资金".to_owned(),
            Sizing::Percent(percent) => format!("每次买入总资产的 {percent}%"),
            Sizing::Amount(amount) => format!("每次买入 {amount}"),
            Sizing::Shares(shares) => format!("每次买入 {shares} 股"),
        };
        let flat = |rule: &String| one_line(&rule.replace('\n', " "));
        let terms = [
            ("买入", Some(flat(&self.entry))),
            ("卖出", self.exit.as_ref().map(flat)),
            ("参数", Some(assignments(&self.parameters)).filter(|text| !text.is_empty())),
            ("仓位", Some(sizing)),
            ("止损", self.stop_loss_pct.map(|percent| format!("{percent}%"))),
            ("止盈", self.take_profit_pct.map(|percent| format!("{percent}%"))),
        ];
        terms.into_iter().filter_map(|(label, value)| Some((label, value?))).collect()
    }
}

impl BacktestSummary {
    /// The figures, each with a label.
    pub fn figures(&self) -> [(&'static str, String); 12] {
        let or_undefined = |figure: Option<String>| figure.unwrap_or(UNDEFINED.to_owned());
        let number = |figure: Option<f64>| or_undefined(figure.map(|it| format!("{it:.2}")));
        [
            ("投入", self.paid_in.to_string()),
            ("期末资产", self.final_equity.to_string()),
            ("总收益", self.return_pct.to_string()),
            ("年化收益", or_undefined(self.metrics.annual_return_pct.map(|it| it.to_string()))),
            ("最大回撤", unsigned(self.metrics.max_drawdown_pct)),
            ("夏普比率", number(self.metrics.sharpe)),
            ("胜率", or_undefined(self.win_rate_pct.map(unsigned))),
            ("盈利因子", number(self.profit_factor)),
            ("平均仓位", or_undefined(self.exposure_pct.map(unsigned))),
            ("年换手倍数", number(self.turnover)),
            ("费用", self.fees.to_string()),
            ("分红", self.dividends.to_string()),
        ]
    }

    pub fn period(&self) -> String {
        format!("{} 至 {}，单位 {}", self.from, self.to, self.currency)
    }

    /// What the figures leave out: the counts, the worst stretch and the benchmarks.
    pub fn remarks(&self) -> Vec<String> {
        let Self { trade_count, round_trips, unfilled_count, .. } = self;
        let counts =
            format!("成交 {trade_count} 笔，完整买卖 {round_trips} 次，未成交 {unfilled_count} 笔");
        let worst = self.metrics.drawdown.map(|fall| {
            let end =
                fall.recovered.map_or("期末仍未收复".to_owned(), |day| format!("{day} 收复"));
            format!("最大回撤从 {} 到 {}，{end}", fall.peak, fall.trough)
        });
        let benchmarks = self.benchmarks.iter().map(Benchmark::to_string);
        [counts].into_iter().chain(worst).chain(benchmarks).collect()
    }

    /// The whole summary as text.
    pub fn lines(&self) -> Vec<String> {
        let figures = self.figures().map(|(label, figure)| format!("{label} {figure}"));
        let mut lines = vec![format!("{}，{}", self.title, self.period())];
        lines.extend(figures.chunks(4).map(|row| row.join("，")));
        lines.extend(self.remarks());
        lines.extend(self.sweep.iter().map(Sweep::to_string));
        lines.extend(self.warnings.iter().map(|warning| format!("注意：{warning}")));
        lines.push(format!("假设：{}", self.assumptions.join("。")));
        lines
    }
}

impl Trial {
    pub const HEADINGS: [&str; 4] = ["参数", "样本内", "样本外", "期末资产"];

    pub fn cells(&self) -> [String; 4] {
        [
            assignments(&self.parameters),
            self.in_sample_pct.to_string(),
            self.out_of_sample_pct.to_string(),
            self.final_equity.to_string(),
        ]
    }
}

impl Trade {
    pub const HEADINGS: [&str; 8] =
        ["日期", "标的", "方向", "原因", "数量", "价格", "费用", "盈亏"];

    pub fn cells(&self) -> [String; 8] {
        [
            self.date.to_string(),
            self.symbol.to_string(),
            self.side.to_string(),
            self.reason.to_string(),
            self.shares.to_string(),
            self.symbol.show(self.price),
            self.fees.to_string(),
            self.gain.map(|gain| gain.signed()).unwrap_or_default(),
        ]
    }
}

impl UnfilledOrder {
    pub const HEADINGS: [&str; 4] = ["日期", "标的", "方向", "原因"];

    pub fn cells(&self) -> [String; 4] {
        [self.date.to_string(), self.symbol.to_string(), self.side.to_string(), self.why.clone()]
    }
}

impl FinalHolding {
    pub const HEADINGS: [&str; 5] = ["标的", "数量", "价格", "价格日期", "市值"];

    pub fn cells(&self) -> [String; 5] {
        [
            format!("{} {}", self.name, self.symbol).trim_start().to_owned(),
            self.shares.to_string(),
            self.symbol.show(self.price),
            self.as_of.to_string(),
            self.value.to_string(),
        ]
    }
}

impl Display for Sweep {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Some([parameters, inside, outside, _]) = self.best.first().map(Trial::cells) else {
            return Ok(());
        };
        write!(
            f,
            "扫描 {} 组参数，按 {} 及之前的收益选出 {parameters}：样本内 {inside}（中位数 {}），\
             样本外 {outside}（中位数 {}，排第 {}）。全期数字含挑选的运气，请以样本外为准",
            self.runs,
            self.in_sample_to,
            self.median_in_sample_pct,
            self.median_out_of_sample_pct,
            self.out_of_sample_rank,
        )
    }
}

impl Display for Benchmark {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { name, return_pct, max_drawdown_pct } = self;
        write!(f, "同期{name}：{return_pct}，最大回撤 {}", unsigned(*max_drawdown_pct))
    }
}

impl Display for Period {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Week => "每周",
            Self::Month => "每月",
            Self::Quarter => "每季",
            Self::Year => "每年",
        })
    }
}

impl Display for TradeReason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Entry => "建仓",
            Self::Exit => "卖出规则",
            Self::StopLoss => "止损",
            Self::TakeProfit => "止盈",
            Self::Instalment => "定投",
            Self::Rebalance => "再平衡",
        })
    }
}

pub fn unsigned(percent: Percent) -> String {
    format!("{:.2}%", percent.decimal())
}

fn assignments(parameters: &BTreeMap<String, f64>) -> String {
    let each: Vec<_> = parameters.iter().map(|(name, value)| format!("{name}={value}")).collect();
    each.join(" ")
}
