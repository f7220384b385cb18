//! As much of an account as one reply has room for, and how to ask for the rest.

use panqian_domain::refusal::{Result, invalid};
use panqian_service::orders::AccountStatement;

use crate::Answered;

const HOLDINGS_MAX: usize = 20;
const ORDERS_MAX: usize = 10;

/// Names and notes vary in length, so the rows are fitted by their bytes. Each list keeps one.
pub(super) fn excerpt(
    mut statement: AccountStatement,
    skip_holdings: Option<usize>,
    skip_orders: Option<usize>,
) -> Result<Answered<AccountStatement>> {
    let holdings =
        Rest::cut(&mut statement.holdings, "skip_holdings", skip_holdings, HOLDINGS_MAX)?;
    let orders = Rest::cut(&mut statement.orders, "skip_orders", skip_orders, ORDERS_MAX)?;
    loop {
        let (held, ordered) = (statement.holdings.len(), statement.orders.len());
        let mut lines = statement.lines();
        lines.extend(holdings.line("持仓", "只", held));
        lines.extend(orders.line("未了结和最近的委托", "笔", ordered));
        lines.extend((ordered > 0).then(|| "更早的委托可用 get_order 按编号查询".to_owned()));
        let answer = Answered::new(statement, lines);
        if answer.fits() || held.max(ordered) <= 1 {
            return Ok(answer);
        }
        statement = answer.data;
        if ordered > 1 && 2 * ordered > held {
            statement.orders.pop();
        } else {
            statement.holdings.pop();
        }
    }
}

/// What a list was before it was cut.
struct Rest {
    argument: &'static str,
    skipped: usize,
    count: usize,
}

impl Rest {
    fn cut<T>(
        rows: &mut Vec<T>,
        argument: &'static str,
        skip: Option<usize>,
        most: usize,
    ) -> Result<Self> {
        let (skipped, count) = (skip.unwrap_or_default(), rows.len());
        if skipped > count {
            return Err(invalid(format!("{argument} 应为 0 至 {count}")));
        }
        rows.drain(..skipped);
        rows.truncate(most);
        Ok(Self { argument, skipped, count })
    }

    fn line(&self, what: &str, unit: &str, shown: usize) -> Option<String> {
        let Self { argument, skipped, count } = *self;
        let next = skipped + shown;
        let rest = match next < count {
            true => format!("，后面的请传 {argument}={next}"),
            false => String::new(),
        };
        (shown < count).then(|| format!("{what}共 {count} {unit}，这里只列出 {shown} {unit}{rest}"))
    }
}
