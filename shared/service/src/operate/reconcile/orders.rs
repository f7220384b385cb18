//! The orders' share of the nightly audit.

use futures::{StreamExt, TryStreamExt};
use panqian_books::orders::{OrderAudit, SourceTotals, TradingBook, audit};
use panqian_domain::refusal::{Code, Result};
use panqian_domain::user::Handle;

use super::{Audits, Fault, Finding};
use crate::orders::records;

const USERS_AT_ONCE: usize = 8;
const READS_MAX: usize = 5;

impl Audits {
    /// Checks every book against all of its orders, as they stand now.
    pub(crate) async fn audit_orders(&self) -> Result<(Vec<SourceTotals>, Vec<Finding>)> {
        let check = |book: Result<TradingBook>| async move {
            let user = book.as_ref().ok().map(|book| book.user.clone());
            let found = |fault, detail| Finding { fault, user: user.clone(), kind: None, detail };
            match async { self.audit_book(book?).await }.await {
                Ok(OrderAudit { flows, faults, overdue }) => {
                    let faults = faults.into_iter().map(|detail| found(Fault::Orders, detail));
                    let overdue =
                        overdue.into_iter().map(|detail| found(Fault::OpenTicket, detail));
                    Ok((flows, faults.chain(overdue).collect()))
                }
                Err(why) if why.code.is_transient() => Err(why),
                Err(why) => Ok((Vec::new(), vec![found(Fault::Unverifiable, why.message)])),
            }
        };
        let checks = futures::stream::iter(self.orders.books(None).await?).map(check);
        let audits: Vec<(Vec<SourceTotals>, Vec<Finding>)> =
            checks.buffered(USERS_AT_ONCE).try_collect().await?;
        let (flows, findings): (Vec<_>, Vec<_>) = audits.into_iter().unzip();
        Ok((flows.concat(), findings.concat()))
    }

    /// The records are read one after another, so they count only if the book stood still meanwhile.
    async fn audit_book(&self, mut book: TradingBook) -> Result<OrderAudit> {
        let user: &Handle = &book.user.clone();
        let (orders, payouts) = (records::orders(user), records::all_payouts(user));
        for _ in 0..READS_MAX {
            let (orders, payouts) =
                futures::try_join!(self.store.list(&orders), self.store.list(&payouts))?;
            let after =
                self.store.get(&records::order_book(user)).await?.unwrap_or_else(|| book.clone());
            if after != book {
                book = after;
                continue;
            }
            let orders: Vec<_> = orders.into_iter().collect::<Result<_>>()?;
            let mut payouts: Vec<_> = payouts.into_iter().collect::<Result<_>>()?;
            payouts.retain(|payouts| payouts.round == book.opening.round);
            let paid: Vec<_> = payouts.into_iter().flat_map(|payouts| payouts.paid).collect();
            return Ok(audit(&book, &orders, &paid, self.clock.now()));
        }
        Err(Code::Conflict.because("对账期间账户一直在变动"))
    }
}
