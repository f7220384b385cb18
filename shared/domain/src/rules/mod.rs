//! The one rule book. Every rule depends on the instrument, and most on the date.

mod entitlement;
mod fees;
mod fill;

pub use entitlement::{Entitlement, entitlement};
pub use fees::{Commission, Fees, Side, fees};
pub use fill::{
    BuyingPower, Costs, Fill, FillRequest, IntegerFill, Rulebook, TradingSession, Unfilled,
};

use crate::refusal::{Code, Refusal};
use crate::symbol::{Board, InstrumentKind, Symbol, Venue};

/// The sizes in which an instrument is bought.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Lot {
    pub minimum: u64,
    pub step: u64,
}

impl Lot {
    /// `None` for what is not traded in shares on an exchange.
    pub fn of(symbol: Symbol) -> Option<Self> {
        match symbol.kind() {
            InstrumentKind::Stock(Board::Star) => Some(Self { minimum: 200, step: 1 }),
            InstrumentKind::Stock(Board::Beijing) => Some(Self { minimum: 100, step: 1 }),
            InstrumentKind::Stock(_) | InstrumentKind::ListedFund => {
                Some(Self { minimum: 100, step: 100 })
            }
            InstrumentKind::Index | InstrumentKind::OpenFund | InstrumentKind::Crypto => None,
        }
    }

    pub fn can_buy(self, shares: u64) -> bool {
        shares >= self.minimum && shares.is_multiple_of(self.step)
    }

    /// An odd remainder may be sold, but only all at once.
    pub fn can_sell(self, shares: u64, held: u64) -> bool {
        let takes_remainder = || self.step > 1 && (held - shares).is_multiple_of(self.step);
        (1..=held).contains(&shares)
            && (self.can_buy(shares) || shares == held || takes_remainder())
    }
}

/// Whether a purchase can be sold on the same day. In doubt it cannot, which is the safe error.
pub fn sells_same_day(symbol: Symbol, name: &str) -> bool {
    const SHENZHEN_MARKS: [&str; 12] = [
        "债",
        "货币",
        "期货",
        "豆粕",
        "黄金ETF",
        "恒生",
        "港股",
        "纳指",
        "标普500",
        "日经",
        "德国",
        "中概",
    ];
    match (symbol.kind(), symbol.venue()) {
        (InstrumentKind::ListedFund, Venue::Shanghai) => {
            ["511", "513", "518", "520"].iter().any(|prefix| symbol.code().starts_with(prefix))
        }
        (InstrumentKind::ListedFund, _) => {
            let marked = SHENZHEN_MARKS.iter().any(|mark| name.contains(mark));
            name.contains("ETF") && marked && !name.contains("沪") && !name.contains("A股")
        }
        (kind, _) => kind == InstrumentKind::Crypto,
    }
}

/// Whether this is a money-market fund, whose return is paid as income and not as price.
pub fn is_money_fund(symbol: Symbol, name: &str) -> bool {
    match symbol.kind() {
        InstrumentKind::ListedFund => {
            let code = symbol.code();
            ("511600".."512000").contains(&code) || ["159001", "159003", "159005"].contains(&code)
        }
        InstrumentKind::OpenFund => name.contains("货币"),
        _ => false,
    }
}

pub fn money_fund_refusal() -> Refusal {
    Code::CashLike.because("货币基金与现金相当，没有走势和评分")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fixtures::symbol;

    #[test]
    fn each_board_has_its_own_lot() {
        let buys = |code, shares| Lot::of(symbol(code)).unwrap().can_buy(shares);
        assert!(buys("600519.SH", 100) && !buys("600519.SH", 150));
        assert!(buys("300750.SZ", 200) && !buys("300750.SZ", 201));
        assert!(buys("688981.SH", 201) && !buys("688981.SH", 199));
        assert!(buys("920002.BJ", 101) && !buys("920002.BJ", 99));
    }

    #[test]
    fn an_odd_remainder_is_sold_whole() {
        let sells = |code, shares, held| Lot::of(symbol(code)).unwrap().can_sell(shares, held);
        assert!(sells("600519.SH", 50, 250) && sells("600519.SH", 150, 250));
        assert!(!sells("600519.SH", 30, 250) && !sells("600519.SH", 300, 250));
        assert!(sells("688981.SH", 150, 150) && !sells("688981.SH", 150, 350));
    }

    #[test]
    fn domestic_shares_wait_a_day() {
        assert!(sells_same_day(symbol("513100.SH"), "纳指ETF国泰"));
        assert!(sells_same_day(symbol("159920.SZ"), "恒生ETF华夏"));
        assert!(!sells_same_day(symbol("510300.SH"), "沪深300ETF华泰柏瑞"));
        assert!(!sells_same_day(symbol("159322.SZ"), "黄金股ETF平安"));
        assert!(!sells_same_day(symbol("600519.SH"), "贵州茅台"));
    }
}
