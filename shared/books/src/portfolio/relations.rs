//! How the funds in a portfolio overlap, by what they disclose. Every figure is a lower bound.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};

use panqian_domain::amount::{Money, Weight};
use panqian_domain::symbol::Symbol;
use panqian_domain::time::Date;
use schemars::JsonSchema;
use serde::Serialize;

use super::groups::tracked_index;
use super::{Disclosure, Group, Holding, PortfolioReport, Slice};

/// A list that accounts for this percentage of a fund is taken for all of it.
const WHOLE_PERCENT: i64 = 95;
/// A relation names no more funds than this.
const NAMED_MAX: usize = 6;

#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Relation {
    pub kind: RelationKind,
    /// feeder_target 时联接基金在前
    pub funds: Vec<String>,
    /// overlap 时的重合度下限：共同持股中较小权重之和
    #[serde(skip_serializing_if = "Option::is_none")]
    pub overlap_at_least: Option<Weight>,
    pub evidence: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum RelationKind {
    FeederTarget,
    SameIndex,
    Overlap,
}

pub struct Relations<'a> {
    /// The surest first.
    pub relations: Vec<Relation>,
    /// What is held through funds, with what is held directly. Largest first.
    pub exposures: Vec<Slice>,
    /// Funds that disclose nothing.
    pub unknown: Vec<&'a Holding>,
    pub is_evidence_complete: bool,
    /// The oldest date, and the newest if it is another.
    pub disclosed_on: Vec<Date>,
}

type DisclosedHoldings<'a> = HashMap<Symbol, &'a Disclosure>;

impl<'a> Relations<'a> {
    /// Among `chosen`, or the whole portfolio if none are.
    pub fn of(report: &'a PortfolioReport, chosen: &[&'a Holding]) -> Self {
        let mut scope = report.ranked();
        scope.retain(|held| chosen.is_empty() || chosen.iter().any(|it| it.symbol == held.symbol));
        let known: DisclosedHoldings<'_> =
            report.disclosures.iter().map(|it| (it.fund, it)).collect();
        let funds =
            scope.iter().copied().filter(|it| it.symbol.is_fund() && it.category != Group::Cash);
        let funds: Vec<_> = funds
            .map(|fund| (fund, fund.symbol.symbol().and_then(|it| known.get(&it).copied())))
            .collect();
        let disclosed: Vec<_> = funds.iter().filter_map(|&(_, disclosure)| disclosure).collect();
        let targets = disclosed.iter().filter_map(|it| known.get(&it.target_etf?).copied());
        let dates = disclosed.iter().copied().chain(targets).map(|it| it.as_of);
        let mut disclosed_on: Vec<_> = dates.clone().min().into_iter().chain(dates.max()).collect();
        disclosed_on.dedup();
        let is_whole = |disclosure: &Disclosure| {
            let seen: Weight = look_through(disclosure, &known).iter().map(|it| it.2).sum();
            seen >= Weight::of_percent(WHOLE_PERCENT.into())
        };
        let relations = feeders(&disclosed).chain(same_index(funds.iter().map(|it| it.0)));
        Self {
            relations: relations.chain(overlaps(&disclosed, &known)).collect(),
            exposures: exposures(&scope, &known, report.total()),
            is_evidence_complete: funds.iter().all(|(_, it)| it.is_some_and(is_whole)),
            unknown: funds.iter().filter(|(_, it)| it.is_none()).map(|it| it.0).collect(),
            disclosed_on,
        }
    }
}

fn feeders(disclosed: &[&Disclosure]) -> impl Iterator<Item = Relation> {
    disclosed.iter().filter_map(|feeder| {
        Some(Relation {
            kind: RelationKind::FeederTarget,
            funds: vec![feeder.fund.to_string(), feeder.target_etf?.to_string()],
            overlap_at_least: None,
            evidence: format!("{} 的披露", feeder.as_of),
        })
    })
}

fn same_index<'a>(funds: impl Iterator<Item = &'a Holding>) -> impl Iterator<Item = Relation> {
    let mut by_index = BTreeMap::<_, Vec<_>>::new();
    for (index, fund) in funds.filter_map(|fund| Some((tracked_index(&fund.name)?, fund))) {
        by_index.entry(index).or_default().push(fund.symbol.to_string());
    }
    by_index.into_iter().filter(|(_, funds)| funds.len() > 1).map(|(index, mut funds)| {
        let mut evidence = format!("名称都表明跟踪{index}");
        if funds.len() > NAMED_MAX {
            evidence += &format!("，共 {} 只，较小的没有列出，可在持仓里按名称找到", funds.len());
        }
        funds.truncate(NAMED_MAX);
        Relation { kind: RelationKind::SameIndex, funds, overlap_at_least: None, evidence }
    })
}

fn overlaps(disclosed: &[&Disclosure], known: &DisclosedHoldings<'_>) -> Vec<Relation> {
    let mut holders = HashMap::<_, BTreeMap<usize, Weight>>::new();
    for (at, disclosure) in disclosed.iter().enumerate() {
        for (symbol, _, weight) in look_through(disclosure, known) {
            *holders.entry(symbol).or_default().entry(at).or_default() += weight;
        }
    }
    let mut shared = BTreeMap::<_, Weight>::new();
    for funds in holders.values() {
        for (&first, &weight) in funds {
            for (&second, &other) in funds.range(first + 1..) {
                *shared.entry((first, second)).or_default() += weight.min(other);
            }
        }
    }
    let pairs = shared.into_iter().map(|((a, b), weight)| (disclosed[a], disclosed[b], weight));
    let mut pairs: Vec<_> = pairs
        .filter(|(a, b, _)| a.target_etf != Some(b.fund) && b.target_etf != Some(a.fund))
        .collect();
    pairs.sort_by_key(|&(.., weight)| Reverse(weight));
    let relation = |(a, b, weight): (&Disclosure, &Disclosure, _)| Relation {
        kind: RelationKind::Overlap,
        funds: vec![a.fund.to_string(), b.fund.to_string()],
        overlap_at_least: Some(weight),
        evidence: format!("{} 的披露", a.as_of.min(b.as_of)),
    };
    pairs.into_iter().map(relation).collect()
}

fn exposures(scope: &[&Holding], known: &DisclosedHoldings<'_>, total: Money) -> Vec<Slice> {
    let mut through_funds = BTreeMap::<&str, (&str, Money)>::new();
    for holding in scope {
        let disclosure = holding.symbol.symbol().and_then(|fund| known.get(&fund));
        let Some((disclosure, value)) = disclosure.zip(holding.value()) else { continue };
        let targets =
            disclosure.holdings.iter().filter(|it| target(disclosure, &it.symbol, known).is_some());
        let targets = targets.map(|it| (it.symbol.as_str(), it.name.as_str(), it.weight));
        for (symbol, name, weight) in targets.chain(look_through(disclosure, known)) {
            through_funds.entry(symbol).or_insert((name, Money::ZERO)).1 += weight.share_of(value);
        }
    }
    let direct: HashMap<_, _> = scope.iter().map(|it| (it.symbol.to_string(), *it)).collect();
    let slice = |(symbol, (name, value)): (&str, (&str, Money))| {
        let held = direct.get(symbol);
        let value = value + held.and_then(|it| it.value()).unwrap_or_default();
        Slice::new(symbol, held.map_or(name, |it| &it.name), value, total)
    };
    let mut slices: Vec<_> = through_funds.into_iter().map(slice).collect();
    slices.sort_by_key(|slice| Reverse(slice.value));
    slices
}

/// What a fund holds, with its target ETF opened up where that discloses too.
fn look_through<'a>(
    fund: &'a Disclosure,
    known: &DisclosedHoldings<'a>,
) -> Vec<(&'a str, &'a str, Weight)> {
    let mut seen = Vec::new();
    for held in &fund.holdings {
        match target(fund, &held.symbol, known) {
            Some(etf) => seen.extend(etf.holdings.iter().map(|inner| {
                let weight = Weight::new(held.weight.decimal() * inner.weight.decimal());
                (inner.symbol.as_str(), inner.name.as_str(), weight)
            })),
            None => seen.push((&held.symbol, &held.name, held.weight)),
        }
    }
    seen
}

fn target<'a>(
    fund: &Disclosure,
    held: &str,
    known: &DisclosedHoldings<'a>,
) -> Option<&'a Disclosure> {
    known.get(&fund.target_etf.filter(|etf| etf.to_string() == held)?).copied()
}
