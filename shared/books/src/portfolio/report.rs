//! `portfolio-report@1`, and what follows from it by plain arithmetic.
//!
//! It holds shares and prices, and no values, weights or total that could disagree with them.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use panqian_domain::amount::{Money, Shares, UnitCost, Weight};
use panqian_domain::calendar::Calendar;
use panqian_domain::instrument::Instrument;
use panqian_domain::money::{Percent, Price};
use panqian_domain::refusal::{Code, Refusal, Result};
use panqian_domain::symbol::Symbol;
use panqian_domain::text::{echo, fold, one_line};
use panqian_domain::time::{Date, Moment, add_days};
use rust_decimal::Decimal;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::dca::{Advice, PlanExecution};
use super::{AllocationStrategy, CostHistory, Group, Security, Tag};

/// A cash figure older than this is stale.
const CASH_FRESH_DAYS: i64 = 7;
const LABEL_CHARS_MAX: usize = 100;
pub(super) const NOTE_CHARS_MAX: usize = 200;
/// An error repeats its candidates, so it names only those whose titles fit in this together.
const TITLES_BYTES_MAX: usize = 450;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct PortfolioReport {
    pub schema: Version,
    pub report_id: String,
    /// 账本的版本。账本不变，它就不变
    pub evidence_version: String,
    pub generated_at: Moment,
    #[schemars(with = "String")]
    pub snapshot_date: Date,
    pub holdings: Vec<Holding>,
    /// 没有现金记录时不填
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cash: Option<Cash>,
    /// true 表示有账户的现金余额未知，没有计入
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub cash_incomplete: bool,
    /// 导入之后除息的分红，税前。计入总额，不在 cash 里
    #[serde(default)]
    pub dividends_due: Money,
    /// 已清仓部分的累计盈亏
    #[serde(default)]
    pub closed_gain: Money,
    /// true 表示有已清仓的持仓缺少成本或卖出记录，其盈亏没有计入
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub closed_gain_incomplete: bool,
    /// 快照当天清仓部分的当日盈亏
    #[serde(default)]
    pub closed_day_change: Money,
    /// 自始至今全部的资金进出；不完整时不填
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub flows: Vec<CashFlow>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub disclosures: Vec<Disclosure>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub strategy: Option<AllocationStrategy>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub advice: Option<Advice>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub execution: Option<PlanExecution>,
    /// 账本里不完整的地方
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub gaps: Vec<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub enum Version {
    #[default]
    #[serde(rename = "portfolio-report@1")]
    First,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Holding {
    /// 完整代码，如 600036.SH、110011.OF
    pub symbol: Security,
    pub name: String,
    #[serde(default)]
    pub category: Group,
    pub shares: Shares,
    /// 净值或收盘价（人民币）。没有价格时不填
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub nav: Option<Price>,
    /// 有 nav 时必填
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<String>")]
    pub nav_date: Option<Date>,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub nav_source: String,
    /// navDate 那一天的盈亏
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub day_change: Option<Money>,
    /// 每份成本。有 costHistory 时是移动平均成本，否则是持仓表里的成本价，按此后的交易摊薄
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cost: Option<UnitCost>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cost_history: Option<CostHistory>,
    /// true 表示价格落后于快照日期（QDII 的正常滞后不算）
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub stale: bool,
    /// true 表示份额或价格是估算的
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub estimated: bool,
    /// 没有价格或属于估算的原因
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub note: String,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub accounts: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Cash {
    pub balance: Money,
    /// 各账户余额中最早的日期
    #[schemars(with = "String")]
    pub as_of: Date,
    /// 借出未到期的逆回购
    #[serde(default)]
    pub lent: Money,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "Flow")]
pub struct CashFlow {
    #[schemars(with = "String")]
    pub date: Date,
    /// 转入为正，转出为负
    pub amount: Money,
    /// 当天收盘时的总资产，已含这笔进出
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub worth: Option<Money>,
    /// 转入的钱当天就买了东西时，转入之前那一刻的总资产
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub before: Option<Money>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Disclosure {
    pub fund: Symbol,
    #[schemars(with = "String")]
    pub as_of: Date,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub target_etf: Option<Symbol>,
    pub holdings: Vec<Disclosed>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Disclosed {
    pub symbol: String,
    #[serde(default)]
    pub name: String,
    /// 占基金净值的比例，0.04 即 4%
    pub weight: Weight,
}

/// A part of the portfolio.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Slice {
    pub key: String,
    pub label: String,
    pub value: Money,
    /// 占组合总额的比例，0.12 即 12%
    pub weight: Weight,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Gain {
    pub total: Money,
    /// 相对摊薄成本；成本不大于 0 时没有
    #[serde(skip_serializing_if = "Option::is_none")]
    pub total_pct: Option<Percent>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub realised: Option<Money>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unrealised: Option<Money>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub dividends: Option<Money>,
}

/// Of the holdings as they are listed, with no look into funds.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Concentration {
    pub largest: Weight,
    pub top_five: Weight,
    /// 各持仓权重的平方和
    pub herfindahl: Weight,
}

impl Holding {
    pub fn value(&self) -> Option<Money> {
        self.nav.map(|nav| self.shares.at(nav))
    }

    pub fn diluted_cost(&self) -> Option<UnitCost> {
        UnitCost::of(self.cost_history?.diluted().decimal(), self.shares)
    }

    pub fn gain(&self) -> Option<Gain> {
        let (value, history) = (self.value()?, self.cost_history);
        let stated = || Some(Money::new(self.cost?.decimal() * self.shares.decimal()));
        let cost = history.map(CostHistory::diluted).or_else(stated)?;
        Some(Gain {
            total: value - cost,
            total_pct: (value - cost).percent_of(cost),
            realised: history.map(|history| history.realised),
            unrealised: history.map(|history| value - history.carried),
            dividends: history.map(|history| history.dividends),
        })
    }

    pub fn has(&self, tag: Tag) -> bool {
        tag.fits(&self.symbol, &self.name, self.category)
    }

    pub fn title(&self) -> String {
        format!("{} {}", self.name, self.symbol).trim_start().to_owned()
    }
}

impl Cash {
    pub fn total(self) -> Money {
        self.balance + self.lent
    }

    pub fn is_stale(self, today: Date) -> bool {
        add_days(self.as_of, CASH_FRESH_DAYS) < today
    }
}

impl PortfolioReport {
    pub fn is_empty(&self) -> bool {
        self.holdings.is_empty() && self.cash.is_none() && self.dividends_due.is_zero()
    }

    pub fn holdings_value(&self) -> Money {
        self.holdings.iter().filter_map(Holding::value).sum()
    }

    /// What has a price, and the cash. Every weight is a share of this.
    pub fn total(&self) -> Money {
        self.holdings_value() + self.cash_value()
    }

    /// With the repos that are out and the dividends that are due.
    pub fn cash_value(&self) -> Money {
        self.cash.map(Cash::total).unwrap_or_default() + self.dividends_due
    }

    /// The same with its date, unless it is only a part, which a file would pass on as the whole.
    pub fn whole_cash(&self) -> Option<(Money, Date)> {
        self.cash.filter(|_| !self.cash_incomplete).map(|cash| (self.cash_value(), cash.as_of))
    }

    pub fn unpriced(&self) -> impl Iterator<Item = &Holding> {
        self.holdings.iter().filter(|holding| holding.nav.is_none())
    }

    /// A report is made after the close, so it may be one trading day behind and still fresh.
    pub fn is_fresh(&self, calendar: &Calendar, now: Moment) -> bool {
        calendar.days_behind(Symbol::CSI_300, self.snapshot_date, now) <= 1
    }

    /// The balance beyond the strategy's reserve.
    pub fn investable_cash(&self) -> Option<Money> {
        let reserve = self.strategy.as_ref().map(|it| it.cash_reserve).unwrap_or_default();
        Some((self.cash?.balance - reserve).max(Money::ZERO))
    }

    /// Largest first, and those without a price last.
    pub fn ranked(&self) -> Vec<&Holding> {
        let mut ranked: Vec<_> = self.holdings.iter().collect();
        ranked.sort_by_cached_key(|holding| Reverse(holding.value()));
        ranked
    }

    pub fn value_of(&self, is_chosen: impl Fn(&Holding) -> bool) -> Money {
        self.holdings.iter().filter(|holding| is_chosen(holding)).filter_map(Holding::value).sum()
    }

    pub fn group_value(&self, group: Group) -> Money {
        let cash = (group == Group::Cash).then(|| self.cash_value());
        self.value_of(|holding| holding.category == group) + cash.unwrap_or_default()
    }

    /// All nine, which together are the total.
    pub fn groups(&self) -> Vec<Slice> {
        let total = self.total();
        let slice = |group: Group| Slice::new(group, group.label(), self.group_value(group), total);
        Group::ALL.map(slice).into()
    }

    /// A holding can have several, so they are never summed.
    pub fn tags(&self) -> Vec<Slice> {
        let total = self.total();
        let slice = |tag: Tag| Slice::new(tag, tag.label(), self.value_of(|it| it.has(tag)), total);
        Tag::ALL.map(slice).into_iter().filter(|slice| slice.value.is_positive()).collect()
    }

    pub fn concentration(&self) -> Concentration {
        let total = self.total();
        let values = self.ranked().into_iter().filter_map(Holding::value);
        let weights: Vec<_> = values.map(|value| Weight::of(value, total)).collect();
        let squares = weights.iter().map(|weight| weight.decimal() * weight.decimal());
        Concentration {
            largest: weights.first().copied().unwrap_or_default(),
            top_five: weights.iter().copied().take(5).sum(),
            herfindahl: Weight::new(squares.sum::<Decimal>()),
        }
    }

    /// The holdings that a code or a part of a name could mean. A full code or name means one.
    fn matching(&self, query: &str) -> Vec<&Holding> {
        let typed = fold(query);
        let full = typed.parse::<Security>().ok();
        let find = |fits: &dyn Fn(&Holding) -> bool| -> Vec<_> {
            self.holdings.iter().filter(|holding| fits(holding)).collect()
        };
        let exact = find(&|it| {
            full.as_ref() == Some(&it.symbol)
                || it.symbol.code() == typed
                || fold(&it.name) == typed
        });
        // 科技基金 is any fund of 科技, though one fund's name ends so.
        let core =
            ["那只", "这只", "我的"].iter().fold(&*typed, |rest, it| rest.trim_start_matches(it));
        let core = core.trim_end_matches("基金");
        match exact.is_empty() && !core.is_empty() && !core.bytes().all(|it| it.is_ascii_digit()) {
            true => find(&|it| fold(&it.name).contains(core)),
            false => exact,
        }
    }

    /// The one holding that `query` means.
    pub fn holding(&self, query: &str) -> Result<&Holding> {
        only(query, &self.matching(query))
    }

    /// The one holding among `symbols`, which are what `query` could mean.
    pub fn holding_among(&self, query: &str, symbols: &[Symbol]) -> Result<&Holding> {
        let is_meant = |it: &&Holding| it.symbol.symbol().is_some_and(|it| symbols.contains(&it));
        only(query, &self.holdings.iter().filter(is_meant).collect::<Vec<_>>())
    }

    /// What a reader needs of a report that was made elsewhere, beyond its shape.
    pub fn check(&self) -> Result<(), String> {
        if self.report_id.is_empty() || self.evidence_version.is_empty() {
            return Err("reportId 和 evidenceVersion 不能为空".into());
        }
        self.check_texts()?;
        let mut seen = BTreeSet::new();
        for holding in &self.holdings {
            let flaw = match (holding.nav, holding.nav_date) {
                _ if !seen.insert(&holding.symbol) => "出现了两次",
                _ if !holding.shares.is_positive() => "的份额应大于 0",
                (Some(_), None) => "有 nav 却没有 navDate",
                (_, Some(date)) if date > self.snapshot_date => "的 navDate 晚于 snapshotDate",
                _ => continue,
            };
            return Err(format!("{} {flaw}", holding.symbol));
        }
        let is_fraction = |held: &Disclosed| (Weight::ZERO..=Weight::ONE).contains(&held.weight);
        if !self.disclosures.iter().flat_map(|it| &it.holdings).all(is_fraction) {
            return Err("disclosures 里的 weight 应在 0 至 1 之间".into());
        }
        let dates = self.flows.iter().map(|flow| flow.date);
        if !dates.clone().is_sorted_by(|a, b| a < b) || dates.max() > Some(self.snapshot_date) {
            return Err("flows 应按日期从早到晚、每天一条，且不晚于 snapshotDate".into());
        }
        let least = self.cash.map(|it| it.balance.min(it.lent)).unwrap_or_default();
        if least.min(self.dividends_due) < Money::ZERO {
            return Err("现金不能是负数".into());
        }
        if self.cash.is_some_and(|cash| cash.as_of > self.snapshot_date) {
            return Err("cash.asOf 晚于 snapshotDate".into());
        }
        if self.execution.as_ref().is_some_and(|it| it.filled.len() != it.plan.lines.len()) {
            return Err("execution.filled 应与 plan.lines 一一对应".into());
        }
        self.strategy.iter().try_for_each(|strategy| strategy.check().map_err(|why| why.message))
    }

    /// Each of them reaches a terminal or a model.
    fn check_texts(&self) -> Result<(), String> {
        let advised = self.advice.iter().flat_map(|advice| &advice.lines);
        let planned = self.execution.iter().flat_map(|execution| &execution.plan.lines);
        let disclosed = self.disclosures.iter().flat_map(|disclosure| &disclosure.holdings);
        let labels = [&self.report_id, &self.evidence_version]
            .into_iter()
            .chain(self.holdings.iter().flat_map(|it| [&it.name, &it.nav_source]))
            .chain(self.holdings.iter().flat_map(|it| &it.accounts))
            .chain(disclosed.flat_map(|it| [&it.symbol, &it.name]))
            .chain(advised.chain(planned).map(|line| &line.name))
            .chain(self.advice.iter().map(|advice| &advice.method))
            .chain(self.strategy.iter().map(|strategy| &strategy.strategy_id));
        let notes = self.holdings.iter().map(|it| &it.note).chain(&self.gaps);
        let mut texts =
            labels.map(|it| (it, LABEL_CHARS_MAX)).chain(notes.map(|it| (it, NOTE_CHARS_MAX)));
        match texts.find(|&(text, most)| text.chars().count() > most || one_line(text) != *text) {
            Some((text, most)) => Err(format!("“{}”应为不超过 {most} 个字的一行文字", echo(text))),
            None => Ok(()),
        }
    }
}

fn only<'a>(query: &str, found: &[&'a Holding]) -> Result<&'a Holding> {
    match found {
        [only] => Ok(only),
        [] => Err(Code::NotFound.because(format!("持仓里没有“{}”", echo(query)))),
        several => Err(ambiguous(query, several)),
    }
}

fn ambiguous(query: &str, several: &[&Holding]) -> Refusal {
    let mut bytes = 0;
    let fits = |holding: &&&Holding| {
        bytes += holding.title().len();
        bytes <= TITLES_BYTES_MAX
    };
    let named: Vec<_> = several.iter().take_while(fits).collect();
    let titles: Vec<_> = named.iter().map(|holding| holding.title()).collect();
    let rest = match several.len() - named.len() {
        0 => String::new(),
        more => format!("。另有 {more} 只没有列出，请把名称写得更完整"),
    };
    let message = format!(
        "“{}”对应 {} 只持仓，请用完整代码指明：{}{rest}",
        echo(query),
        several.len(),
        titles.join("、")
    );
    let candidates =
        named.iter().filter_map(|it| Some(Instrument::new(it.symbol.symbol()?, &it.name)));
    Refusal { candidates: candidates.collect(), ..Code::AmbiguousSymbol.because(message) }
}

impl Slice {
    pub fn new(key: impl ToString, label: &str, value: Money, total: Money) -> Self {
        Self { key: key.to_string(), label: label.into(), value, weight: Weight::of(value, total) }
    }
}
