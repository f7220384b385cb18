//! Orders, approvals and switches.

use panqian_domain::refusal::Result;

use crate::App;
use crate::bus::Tally;

impl App {
    /// The orders' share of each minute's tick, on every day of the year.
    pub(crate) async fn tick_orders(&self, _tally: &mut Tally) -> Result<()> {
        Ok(())
    }
}
