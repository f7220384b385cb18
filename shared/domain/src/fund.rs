//! What a fund discloses that it holds.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::money::Percent;
use crate::quote::Source;
use crate::symbol::Symbol;
use crate::time::Date;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct FundHoldings {
    /// 披露所对应的季度末
    #[schemars(with = "String")]
    pub as_of: Date,
    /// 只是披露出来的前几大持股，不是全部
    pub stocks: Vec<HeldStock>,
    /// 联接基金所投资的 ETF
    pub target_etf: Option<Symbol>,
    pub source: Source,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct HeldStock {
    /// A 股的完整代码；境外股票为 null
    pub symbol: Option<Symbol>,
    pub code: String,
    pub name: String,
    /// 占基金净值的比例（%）
    pub weight_pct: Percent,
}
