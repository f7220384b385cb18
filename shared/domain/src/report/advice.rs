//! The fixed wording of 操作建议. It weighs a signal by risk level, and names no size or target.

use crate::profile::RiskLevel::{self, *};
use crate::signal::Direction::{self, *};

pub fn on_holdings(direction: Direction, risk: RiskLevel) -> &'static str {
    match (direction, risk) {
        (Buy, Conservative) => "走势偏强，已有仓位可继续持有，不建议追高加仓。",
        (Buy, Steady) => "走势偏强，以持有为主；如要加仓，宜少量、分批。",
        (Buy, Balanced) => "走势偏强，可在计划仓位内分批加仓。",
        (Buy, Active) => "走势偏强，可顺势加仓，同时定好止损位。",
        (Buy, Aggressive) => "走势偏强，可积极参与，但须严守止损，避免单只过重。",
        (Sell, Conservative) => "走势偏弱，建议优先减仓，保住本金。",
        (Sell, Steady) => "走势偏弱，可分批减仓，暂不补仓。",
        (Sell, Balanced) => "走势偏弱，暂不补仓，仓位偏重的可适当减持。",
        (Sell, Active) => "走势偏弱，不急于抄底，跌破止损位就减仓。",
        (Sell, Aggressive) => "走势偏弱，按止损纪律执行，等信号好转再介入。",
        (Hold, Conservative | Steady) => "方向不明，维持现有仓位，少动为宜。",
        (Hold, Balanced) => "方向不明，维持现有仓位，继续观察。",
        (Hold, Active | Aggressive) => "方向不明，维持现有仓位，等信号明朗再行动。",
    }
}

pub fn on_market(trend: Direction, risk: RiskLevel) -> Option<&'static str> {
    match (trend, risk) {
        (Sell, Conservative | Steady) => Some("大盘偏弱，宜多留现金，不开新仓。"),
        (Sell, _) => Some("大盘偏弱，注意控制总仓位。"),
        (Buy, Conservative | Steady) => Some("大盘偏强，也不必因此提高总仓位。"),
        _ => None,
    }
}
