//! Where an account's records are incomplete, in words.

use panqian_domain::time::Date;

use super::book::AccountBook;
use super::{LedgerAccount, Security};

/// A gap names no more securities than this.
const NAMED_MAX: usize = 10;

/// `unchecked` were sold out, and may have paid or split unseen before that.
pub(super) fn gaps(
    account: &LedgerAccount<'_>,
    book: &AccountBook<'_>,
    unchecked: Vec<&Security>,
    day: Date,
) -> impl Iterator<Item = String> {
    let gaps = [
        book.lacks_cash().then(|| "的现金余额未知，没有计入总额，请重新记录".to_owned()),
        book.missed.map(|(after, before)| {
            format!("前后两份交割单的资金余额接不上，请导入 {after} 至 {before} 的交割单")
        }),
        named(book.unexplained.iter().copied().collect())
            .map(|codes| format!("缺少更早的交易记录：{codes}")),
        named(unchecked).map(|codes| format!("卖出之前的分红和拆分取不到，没有计入：{codes}")),
        (account.fill_in_snapshot())
            .map(|date| format!("在 {date} 手工记录的成交，视为已包含在当天收盘后的持仓里")),
        (account.superseded_last)
            .map(|date| format!("在 {date} 手工记录的成交，视为已包含在当天导入的同向成交里")),
        account.goes_beyond(day).then(|| format!("在 {day} 之后的记录没有计入")),
    ];
    let name = account.name.to_owned();
    gaps.into_iter().flatten().map(move |gap| format!("账户“{name}”{gap}"))
}

fn named(securities: Vec<&Security>) -> Option<String> {
    let codes = securities.iter().take(NAMED_MAX).map(ToString::to_string);
    let more = (securities.len() > NAMED_MAX).then(|| format!("等 {} 只", securities.len()));
    (!securities.is_empty()).then(|| codes.chain(more).collect::<Vec<_>>().join("、"))
}
