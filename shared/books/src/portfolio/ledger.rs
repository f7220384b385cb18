//! The head of a user's ledger: what was imported, and what its owner has decided.

use std::collections::{BTreeMap, BTreeSet};

use panqian_domain::amount::{Money, Weight};
use panqian_domain::refusal::{Code, Result, invalid};
use panqian_domain::time::Moment;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::dca::{Advice, InvestmentPlan};
use super::{Group, Security};

/// Keeps the head within one stored item.
const IMPORTS_MAX: usize = 4_000;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Ledger {
    /// Counts the changes.
    pub revision: u64,
    /// Oldest first. An import's number is its place here, from 1.
    pub imports: Vec<Import>,
    pub groups: BTreeMap<Security, Group>,
    pub strategy: Option<AllocationStrategy>,
    pub advice: Option<Advice>,
    pub plan: Option<InvestmentPlan>,
}

/// One statement, which is stored apart under its digest.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Import {
    pub at: Moment,
    pub account: String,
    /// What it is, in a few words.
    pub label: String,
    pub digest: String,
    /// A fill's id or a report's hash, by which a repeat is known.
    pub key: Option<String>,
    pub undone: bool,
}

impl Ledger {
    pub fn standing_imports(&self) -> impl Iterator<Item = &Import> {
        self.imports.iter().filter(|import| !import.undone)
    }

    pub fn account_names(&self) -> BTreeSet<&str> {
        self.standing_imports().map(|import| import.account.as_str()).collect()
    }

    /// Returns its number.
    pub fn add(&mut self, import: Import) -> Result<usize> {
        if self.imports.len() >= IMPORTS_MAX {
            return Err(Code::QuotaExceeded.because(format!("账本最多记录 {IMPORTS_MAX} 次导入")));
        }
        self.imports.push(import);
        Ok(self.imports.len())
    }

    /// Takes back import `number`, or else the last one. Returns its number.
    pub fn undo(&mut self, number: Option<usize>) -> Result<usize> {
        let last = || self.imports.iter().rposition(|import| !import.undone);
        let at = number.map_or_else(last, |number| number.checked_sub(1));
        match at.and_then(|at| Some((at, self.imports.get_mut(at)?))) {
            Some((at, import)) if !import.undone => {
                import.undone = true;
                Ok(at + 1)
            }
            _ => Err(Code::NotFound.because("没有这次导入，或者它已经撤销")),
        }
    }
}

/// What the owner has confirmed. A scenario is checked against it, and never changes it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[schemars(rename = "Strategy")]
pub struct AllocationStrategy {
    pub strategy_id: String,
    /// 没有列出的分组不受限制
    #[serde(default)]
    pub ranges: Vec<Range>,
    /// 必须留存、不参与投资的现金
    #[serde(default)]
    pub cash_reserve: Money,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Range {
    pub group: Group,
    pub min: Weight,
    pub max: Weight,
}

impl AllocationStrategy {
    /// Refuses ranges that no portfolio could meet.
    pub fn check(&self) -> Result<()> {
        for (at, Range { group, min, max }) in self.ranges.iter().enumerate() {
            if !(Weight::ZERO <= *min && min <= max && *max <= Weight::ONE) {
                return Err(invalid(format!("{group} 的范围应在 0% 至 100% 之间，下限不高于上限")));
            }
            if self.ranges[..at].iter().any(|other| other.group == *group) {
                return Err(invalid(format!("{group} 的范围写了两次")));
            }
        }
        match self.ranges.iter().map(|range| range.min).sum::<Weight>() {
            floor if floor > Weight::ONE => {
                Err(invalid(format!("各组下限合计 {floor}，超过 100%")))
            }
            _ if self.cash_reserve < Money::ZERO => Err(invalid("留存现金不能是负数")),
            _ => Ok(()),
        }
    }
}
