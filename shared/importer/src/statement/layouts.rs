//! What brokers call their columns and operations. A new layout is a new word or row here.

use panqian_books::portfolio::Operation;

use crate::sheet::{Column, Header};

pub const CODE: Column =
    Column("证券代码 股票代码 基金代码 代码 产品代码 symbol code ticker stock_code");
pub const NAME: Column = Column("证券名称 股票名称 基金名称 基金简称 证券简称 名称 产品名称 name");
pub const MARKET: Column = Column("交易市场 市场 市场名称 交易所 market exchange");
pub const CURRENCY: Column = Column("结算币种 币种 currency");

/// 股票余额 can leave out today's purchases, where a file has both.
pub const HELD: Column = Column(
    "实际数量 当前拥股 当前持仓 证券数量 持仓数量 股票余额 股份余额 参考持股 持有份额 库存数量 持有数量 \
     持股数量 持仓份额 份额 数量 股数 持仓 shares quantity qty volume units",
);
pub const UNIT_COST: Column = Column(
    "成本价 参考成本价 摊薄成本价 持仓成本价 保本价 买入均价 单位成本 cost_price unit_cost avg_price avg_cost",
);
/// For each share, unless the price shows it to be for all.
pub const COST: Column = Column("成本 cost");
/// Brokers mean either by these, so only the price can tell.
pub const EITHER_COST: Column = Column("持仓成本 参考成本");
pub const TOTAL_COST: Column = Column("总成本 成本总额 成本金额 total_cost");
pub const LAST: Column =
    Column("市价 当前价 最新价 现价 参考市价 基金净值 单位净值 最新净值 净值 价格 price nav last");
pub const VALUE: Column = Column(
    "市值 最新市值 参考市值 证券市值 资产情况(结算币种) 持有金额 金额 value market_value amount",
);
pub const HELD_ON: Column = Column("份额日期 持仓日期 日期 date");
pub const PRICED_ON: Column = Column("净值日期 价格日期 nav_date price_date");
pub const GROUP: Column = Column("分组 group category");
pub const DIVIDEND_MODE: Column = Column("分红方式 dividends");

pub const DATE: Column =
    Column("成交日期 发生日期 交收日期 确认日期 交易日期 日期 交易时间 date trade_date");
pub const TIME: Column = Column("成交时间 发生时间 时间 time");
pub const OPERATION: Column = Column(
    "业务名称 交易类别 业务类型 操作 交易类型 摘要 买卖标志 买卖方向 方向 买卖 类型 side action operation type",
);
/// As an export writes it. It is compared, and never kept.
pub const ACCOUNT: Column = Column("账户");
pub const STATUS: Column = Column("确认状态 成交状态 状态 status");
pub const QUANTITY: Column =
    Column("成交数量 确认份额 发生数量 数量 份额 股数 shares quantity qty");
pub const PRICE: Column = Column("成交价格 成交均价 确认净值 成交价 价格 净值 price nav");
pub const GROSS: Column = Column("成交金额 金额 amount");
/// Fees included. Fee columns can overlap, so this is the authority.
pub const CASH: Column = Column("发生金额 清算金额 确认金额 cash");
pub const ALL_FEES: Column = Column("总费用 费用 fees fee");
pub const FEES: [Column; 5] = [
    Column("佣金 净佣金 手续费 commission"),
    Column("印花税 stamp_duty tax"),
    Column("过户费 transfer_fee"),
    Column("交易规费"),
    Column("其他杂费 其他费"),
];
pub const SHARES_LEFT: Column = Column("剩余数量 股份余额 股份本次余额 股票余额");
pub const CASH_LEFT: Column = Column("资金余额 资金本次余额 balance");

/// Only a list of trades has one of these.
const OF_TRADES: Column =
    Column("成交数量 确认份额 发生金额 清算金额 确认金额 成交价格 成交均价 成交日期");
pub const ALIPAY_ITEM: Column = Column("商品说明");

#[derive(Clone, Copy, PartialEq)]
pub enum Venues {
    Exchange,
    OffExchange,
    /// Typed by hand, so a code could be either.
    Any,
}

pub struct Layout {
    /// Also the account that its files go to.
    pub name: &'static str,
    pub venues: Venues,
    /// A header has to have one name of each.
    marks: &'static [Column],
}

const fn layout(name: &'static str, venues: Venues, marks: &'static [Column]) -> Layout {
    Layout { name, venues, marks }
}

/// It lists the funds at every seller, so it overlaps any seller's own file.
pub const ALL_FUNDS: &str = "基金E账户";

/// The first that fits is taken.
static LAYOUTS: [Layout; 8] = [
    layout(ALL_FUNDS, Venues::OffExchange, &[Column("份额日期"), Column("销售机构 基金账户")]),
    layout("天天基金", Venues::OffExchange, &[Column("确认份额"), Column("基金代码")]),
    layout("QMT", Venues::Exchange, &[Column("当前拥股 can_use_volume")]),
    layout("海通", Venues::Exchange, &[Column("股份本次余额"), Column("操作")]),
    layout("同花顺", Venues::Exchange, &[Column("股票余额 合同编号 其他杂费")]),
    layout("通达信", Venues::Exchange, &[Column("证券数量 清算金额"), Column("证券代码")]),
    layout(
        "东方财富",
        Venues::Exchange,
        &[Column("交易规费 持仓盈亏 买卖标志"), Column("证券代码 股票代码")],
    ),
    layout(
        "券商",
        Venues::Exchange,
        &[Column("股东代码 股东帐户 股东账户 股东账号 可用股份 可卖数量 可用余额")],
    ),
];
static PLAIN: Layout = layout("表格", Venues::Any, &[]);

impl Layout {
    pub fn of(header: &Header) -> &'static Self {
        let fits = |layout: &&Layout| layout.marks.iter().all(|&mark| header.has(mark));
        LAYOUTS.iter().find(fits).unwrap_or(&PLAIN)
    }
}

pub fn lists_trades(header: &Header) -> bool {
    header.has(OF_TRADES) || (header.has(DATE) && header.has(OPERATION) && !header.has(UNIT_COST))
}

pub fn is_header(header: &Header) -> bool {
    let is_trades = header.has(DATE) && header.has(OPERATION);
    is_trades
        || header.has(ALIPAY_ITEM)
        || (header.has(CODE) && (header.has(HELD) || header.has(OF_TRADES)))
}

#[derive(Clone, Copy, PartialEq)]
pub enum Meaning {
    Is(Operation),
    /// A deposit or a withdrawal, by the sign of its cash.
    Transfer,
    /// For shares that a later row brings.
    Prepayment,
    Nothing,
}

/// Each name in upper case. The first is the one that an export writes.
pub const OPERATIONS: [(Meaning, &str); 15] = [
    (
        Meaning::Is(Operation::Buy),
        "买入 证券买入 买 买基金 申购 认购 定投 开放基金申购 开放基金认购 基金申购 上证LOF申购 基金申购拨出 \
         超级转换-转入 转换转入 用户买入 营销买入 港股通买入 新股入账 配股入账 BUY B",
    ),
    (
        Meaning::Is(Operation::Sell),
        "卖出 证券卖出 卖 卖基金 赎回 强赎 开放基金赎回 基金赎回 上证LOF赎回 基金赎回拨入 超级转换-转出 \
         转换转出 用户卖出 港股通卖出 债券兑付 SELL S",
    ),
    (
        Meaning::Is(Operation::Income),
        "分红 红利入账 股息入账 现金分红 基金红利拨入 基金分红 机构分红 债券兑息 利息归本 利息 批量利息归本 DIVIDEND INTEREST",
    ),
    (
        Meaning::Is(Operation::Charge),
        "税费 股息红利税补缴 股息红利差异扣税 股息红利差异 股息红利税补 红利税 港股通组合费 TAX FEE",
    ),
    (
        Meaning::Is(Operation::Bonus),
        "送股 红股入账 转股入账 转增 红利再投资 红利再投 ETF份额拆分 拆分 BONUS SPLIT REINVEST",
    ),
    (Meaning::Is(Operation::Merge), "份额合并 ETF份额合并 MERGE"),
    (Meaning::Is(Operation::TransferIn), "股份转入 托管转入 TRANSFER_IN"),
    (Meaning::Is(Operation::TransferOut), "股份转出 托管转出 TRANSFER_OUT"),
    (Meaning::Is(Operation::Deposit), "入金 银行转证券 银行转存 银证转入 存入 DEPOSIT"),
    (
        Meaning::Is(Operation::Withdrawal),
        "出金 证券转银行 银行转取 银证转出 取出 WITHDRAWAL WITHDRAW",
    ),
    // 融券回购 is lending cash, and no short sale.
    (Meaning::Is(Operation::Lend), "逆回购 融券回购 通用回购逆回 通用回购逆回购 质押回购拆出 LEND"),
    (Meaning::Is(Operation::Repay), "逆回购到期 融券购回 拆出质押购回 通用回购逆回购购回 REPAY"),
    (Meaning::Prepayment, "新股申购确认缴款 配股缴款"),
    (Meaning::Transfer, "银证转账"),
    (Meaning::Nothing, "指定交易 撤销指定 申购配号 配号 设置分红方式"),
];

pub const DONE: &str =
    "成功 已成 部成 成交 已成交 已确认 确认成功 交易成功 部分成功 部分确认 OK FILLED";
pub const FAILED: &str = "失败 确认失败 撤单 已撤 已撤单 已撤销 废单 无效 FAILED CANCELLED";
pub const AWAITED: &str = "待确认 确认中 未确认 处理中 已受理 PENDING";

pub fn is_among(word: &str, words: &str) -> bool {
    words.split(' ').any(|known| known == word)
}
