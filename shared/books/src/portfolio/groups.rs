//! Display groups, which part a portfolio, and risk tags, which overlap. Both are read from names.

use std::fmt;
use std::str::FromStr;

use panqian_domain::refusal::{Refusal, Result, invalid};
use panqian_domain::rules::is_money_fund;
use panqian_domain::symbol::InstrumentKind;
use panqian_domain::text::{echo, fold};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Security;

#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "snake_case")]
pub enum Group {
    Stock,
    Broad,
    Sector,
    Nasdaq,
    Overseas,
    Bond,
    Commodity,
    Cash,
    #[default]
    Unknown,
}

/// The first row with a word in a fund's name decides its group.
const GROUP_WORDS: [(Group, &str); 6] = [
    (Group::Nasdaq, "纳斯达克 纳指"),
    (Group::Bond, "债 同业存单 短融"),
    (Group::Overseas, "恒生 港股 香港 H股 中概 标普500 道琼斯 美国 日经 德国 法国 印度 越南 亚太"),
    // These hold miners and banks, whatever else their names say.
    (Group::Sector, "黄金股 黄金产业 标普中国A股"),
    (Group::Commodity, "黄金 上海金 白银 豆粕 原油 期货 商品"),
    (Group::Overseas, "QDII 全球 海外"),
];
const SECTOR_WORDS: &str = "混合 股票 指数 ETF LOF 联接";

/// Each index with the ways in which funds spell it, and whether it spans the A-share market.
const INDICES: [(&str, bool); 18] = [
    ("沪深300 HS300", true),
    ("中证A500 A500", true),
    ("中证500", true),
    ("中证800", true),
    ("中证1000", true),
    ("中证2000", true),
    ("中证A50", true),
    ("上证50", true),
    ("上证180", true),
    ("深证100", true),
    ("创业板", true),
    ("科创50 科创板50", true),
    ("纳斯达克100 纳指100 纳斯达克 纳指", false),
    ("标普500", false),
    ("恒生科技", false),
    ("恒生", false),
    ("中证红利", false),
    ("中证白酒", false),
];

fn has_any(name: &str, words: &str) -> bool {
    words.split(' ').any(|word| name.contains(word))
}

/// 沪深300医药ETF does not track 沪深300, so the kind of product has to follow the index at once.
fn index_row(name: &str) -> Option<(&'static str, bool)> {
    let name = fold(name);
    let tracks = |spelling: &str| {
        name.split_once(spelling).is_some_and(|(_, rest)| {
            ["ETF", "联接", "指数", "LOF", "交易型"].iter().any(|kind| rest.starts_with(kind))
        })
    };
    INDICES.into_iter().find(|(spellings, _)| spellings.split(' ').any(tracks))
}

/// The index that a fund's name says it tracks.
pub(super) fn tracked_index(name: &str) -> Option<&'static str> {
    index_row(name)?.0.split(' ').next()
}

/// A money fund is priced at one, and 添益 also stands in the names of bond funds, which are not.
fn has_money_funds_brand(name: &str) -> bool {
    has_any(name, "余额宝 添益 日利 快线 现金宝 现金管理")
        && !has_any(name, "债 混合 股票 指数 持有 定开 定期 FOF")
}

/// Whether a fund's name is that of a class whose value is not in yuan. 美元债 is what one holds.
pub(super) fn is_foreign_class(name: &str) -> bool {
    let name = name.replace("美元债", "").replace("美元收益", "");
    has_any(&name, "美元 港币 港元 现汇 现钞 美汇 美钞") && !name.contains("人民币")
}

/// Whether this is the name of a fund, and not of a share or a bond with the same digits.
pub fn looks_like_fund(name: &str) -> bool {
    has_any(&fold(name), "基金 混合 股票 债券 纯债 短债 货币 联接 指数 QDII FOF LOF 余额宝")
}

impl Group {
    pub const ALL: [Self; 9] = [
        Self::Stock,
        Self::Broad,
        Self::Sector,
        Self::Nasdaq,
        Self::Overseas,
        Self::Bond,
        Self::Commodity,
        Self::Cash,
        Self::Unknown,
    ];

    pub fn of(security: &Security, name: &str) -> Self {
        let name = fold(name);
        let Some(symbol) = security.symbol() else {
            return match security.code() {
                code if code.len() == 5 => Self::Overseas,
                code if name.contains('债') || ["11", "12"].contains(&&code[..2]) => Self::Bond,
                _ => Self::Unknown,
            };
        };
        match symbol.kind() {
            InstrumentKind::Stock(_) => Self::Stock,
            InstrumentKind::Index | InstrumentKind::Crypto => Self::Unknown,
            _ if is_money_fund(symbol, &name) || has_money_funds_brand(&name) => Self::Cash,
            _ => match GROUP_WORDS.iter().find(|(_, words)| has_any(&name, words)) {
                Some(&(group, _)) => group,
                None if index_row(&name).is_some_and(|(_, is_broad)| is_broad) => Self::Broad,
                None if has_any(&name, SECTOR_WORDS) => Self::Sector,
                None => Self::Unknown,
            },
        }
    }

    pub fn label(self) -> &'static str {
        match self {
            Self::Stock => "A股个股",
            Self::Broad => "A股宽基",
            Self::Sector => "行业与主动基金",
            Self::Nasdaq => "纳斯达克",
            Self::Overseas => "港股与其他海外",
            Self::Bond => "债券",
            Self::Commodity => "黄金与商品",
            Self::Cash => "现金与货币基金",
            Self::Unknown => "未分类",
        }
    }
}

/// As it is written in JSON.
impl fmt::Display for Group {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

impl FromStr for Group {
    type Err = Refusal;

    fn from_str(text: &str) -> Result<Self> {
        let typed = fold(text);
        let is_meant = |group: &Self| group.label() == typed || fold(&group.to_string()) == typed;
        Self::ALL.into_iter().find(is_meant).ok_or_else(|| {
            let known = Self::ALL.map(|group| format!("{group}（{}）", group.label())).join("、");
            invalid(format!("没有“{}”这个分组，可选 {known}", echo(text)))
        })
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Tag {
    Tech,
    Foreign,
    SingleStock,
    SpecialTreatment,
}

impl Tag {
    pub const ALL: [Self; 4] =
        [Self::Tech, Self::Foreign, Self::SingleStock, Self::SpecialTreatment];

    pub fn fits(self, security: &Security, name: &str, group: Group) -> bool {
        const TECH: &str = "科技 科创 芯片 半导体 信息 互联 人工智能 计算机 电子 通信 软件";
        let is_stock = security.symbol().is_some_and(|symbol| symbol.is_stock());
        match self {
            // A company's name says little of its trade.
            Self::Tech => {
                let holds_shares = security.is_fund() && group != Group::Bond;
                group == Group::Nasdaq || (holds_shares && has_any(name, TECH))
            }
            Self::Foreign => {
                matches!(group, Group::Nasdaq | Group::Overseas) || name.contains("QDII")
            }
            Self::SingleStock => is_stock,
            Self::SpecialTreatment => is_stock && name.contains("ST"),
        }
    }

    pub fn label(self) -> &'static str {
        match self {
            Self::Tech => "科技",
            Self::Foreign => "境外市场",
            Self::SingleStock => "单一股票",
            Self::SpecialTreatment => "风险警示股",
        }
    }
}

/// As it is written in JSON.
impl fmt::Display for Tag {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_places_a_fund_or_leaves_it_unknown() {
        for (code, name, group) in [
            ("270042.OF", "广发纳斯达克100ETF联接(QDII)A", Group::Nasdaq),
            ("510300.SH", "沪深300ETF", Group::Broad),
            ("512010.SH", "沪深300医药ETF", Group::Sector),
            ("518880.SH", "黄金ETF华安", Group::Commodity),
            ("159322.SZ", "黄金股ETF平安", Group::Sector),
            ("159201.SZ", "自由现金流ETF", Group::Sector),
            ("511990.SH", "华宝添益", Group::Cash),
            ("000198.OF", "天弘余额宝", Group::Cash),
            ("002491.OF", "银华添益定期开放债券A", Group::Bond),
            ("113052.SH", "兴业转债", Group::Bond),
            ("600547.SH", "山东黄金", Group::Stock),
            ("900001.OF", "教学科技基金", Group::Unknown),
        ] {
            assert_eq!(Group::of(&code.parse().unwrap(), name), group, "{name}");
        }
    }

    #[test]
    fn a_dollar_class_is_told_from_a_fund_of_dollar_bonds() {
        for (name, is_foreign) in [
            ("广发纳斯达克100ETF联接美元(QDII)A", true),
            ("汇添富美元债债券(QDII)美元现汇A", true),
            ("汇添富美元债债券(QDII)人民币A", false),
            ("南方亚洲美元收益债券A", false),
        ] {
            assert_eq!(is_foreign_class(name), is_foreign, "{name}");
        }
    }
}
