//! The dividends and bonus issues that are about to go ex.

use rust_decimal::Decimal;

use super::{Briefing, Section};
use crate::evidence::{ComingExDate, ExDateOutlook};
use crate::report::phrases::{behind, instrument};
use crate::report::row::{Figure, INDENT, Row, RowKind, cells};

pub fn section<'a>(&Briefing { evidence, .. }: &Briefing<'a>) -> Section<'a> {
    let mut rows = Vec::new();
    if let Some(ExDateOutlook { coming, unchecked }) = &evidence.ex_dates {
        rows.extend(coming.iter().map(row));
        // The list would otherwise be taken for the whole.
        if *unchecked > 0 {
            let count = ("未查到的只数", Figure::number(*unchecked));
            rows.push(Row::prose(cells!["有 ", count, " 只股票的安排没有查到。"]));
        }
    }
    Section { heading: "除权除息", rows }
}

fn row(ComingExDate { symbol, name, plan, source, stale }: &ComingExDate) -> Row<'static> {
    let per_ten = |each: Decimal| Figure::Number(each.abs().saturating_mul(Decimal::TEN));
    let (pays_cash, changes_shares) = (!plan.cash.is_zero(), !plan.new_shares.is_zero());
    let verb = if plan.new_shares.is_sign_negative() { "缩减 " } else { "送转 " };
    let heading = cells![("除权除息日", Figure::Date(plan.date)), " ", instrument(name, symbol)];
    let terms = cells![
        INDENT,
        "每 10 股",
        pays_cash.then(|| cells!["派 ", ("派息", per_ten(plan.cash)), " 元（税前）"]),
        (pays_cash && changes_shares).then_some("，"),
        changes_shares.then(|| cells![verb, ("送转股数", per_ten(plan.new_shares)), " 股"]),
        format!("｜来源：{source}"),
        behind(*stale),
    ];
    Row::new(RowKind::Instrument(*symbol), [heading, terms])
}
