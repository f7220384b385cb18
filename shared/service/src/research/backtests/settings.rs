//! A backtest as the CLI and the tool take it: flat, and with defaults.

use panqian_domain::amount::{Money, Shares};
use panqian_domain::refusal::{Result, invalid};
use panqian_domain::rules::{Commission, Costs};
use panqian_domain::text::{echo, narrow};
use panqian_domain::time::parse_date;
use panqian_quant::backtest::{CASH_MAX, Experiment, Period, Rules, Sizing, Strategy, TradingPlan};
use rust_decimal::Decimal;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::blocking;
use crate::market_view::MarketView;

const DEFAULT_CASH: i64 = 1_000_000;

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
pub struct BacktestSettings {
    /// 股票、ETF 或加密货币的代码或名称；多个标的共用一笔资金
    pub symbols: Vec<String>,
    /// 买入规则，通达信公式，如 CROSS(MA(C,5),MA(C,20)) AND RSI(C,14)<70。可用 MACD.DIF、KDJ.J、SCORE（盘前评分）等
    pub entry: Option<String>,
    /// 卖出规则，如 C<MA(C,20)
    pub exit: Option<String>,
    /// rules 按规则（默认）、hold 买入持有、dca 定投、rebalance 定期再平衡
    #[serde(default)]
    pub strategy: StrategyKind,
    /// 起始日期，如 2021-01-01；默认最早
    pub from: Option<String>,
    /// 结束日期；默认最近
    pub to: Option<String>,
    /// 初始资金，默认 1000000；定投时为投入上限，默认不限
    pub cash: Option<Money>,
    /// 规则里的参数：N=20 为固定值，N=5..60 或 K=1..3:0.5 为扫描
    #[serde(default)]
    pub sweep: Vec<String>,
    /// 每次买入总资产的百分之几。与 amount、shares 至多填一个；都不填则各标的均分
    pub percent: Option<f64>,
    /// 每次买入的金额；dca 必填
    pub amount: Option<Money>,
    /// 每次买入的股数
    pub shares: Option<Shares>,
    /// 止损，8 表示收盘跌破买入价 8%
    pub stop_loss_pct: Option<f64>,
    /// 止盈，20 表示 20%
    pub take_profit_pct: Option<f64>,
    /// dca 和 rebalance 的周期：week、month、quarter 或 year，默认 month
    pub every: Option<Period>,
    /// rebalance 的权重，百分数，与 symbols 对应；默认均等
    #[serde(default)]
    pub weights: Vec<String>,
    /// 佣金率，默认 0.00025
    #[serde(default, with = "rust_decimal::serde::float_option")]
    #[schemars(with = "Option<f64>")]
    pub commission: Option<Decimal>,
    /// 最低佣金，默认 5
    pub min_commission: Option<Money>,
    /// 滑点基点数，默认 0
    pub slippage_bps: Option<u16>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum StrategyKind {
    #[default]
    Rules,
    Hold,
    Dca,
    Rebalance,
}

impl MarketView<'_> {
    /// The checked experiment, and remarks on how its symbols were read.
    pub async fn experiment(
        &self,
        settings: &BacktestSettings,
    ) -> Result<(Experiment, Vec<String>)> {
        let plan = settings.plan()?;
        let picks = self.resolve_all(&settings.symbols).await.or_first_refusal()?;
        let commission = picks.symbols.first().map(|&symbol| {
            let usual = Commission::usual_for(symbol);
            Commission {
                rate: settings.commission.unwrap_or(usual.rate),
                minimum: settings.min_commission.map_or(usual.minimum, Money::decimal),
            }
        });
        let costs = Costs { commission, slippage_bps: settings.slippage_bps.unwrap_or(0) };
        let day = |typed: &Option<String>| typed.as_deref().map(parse_date).transpose();
        let usual_cash =
            if settings.strategy == StrategyKind::Dca { CASH_MAX } else { DEFAULT_CASH };
        let experiment = Experiment {
            strategy: Strategy { symbols: picks.symbols, plan, costs },
            cash: settings.cash.unwrap_or(usual_cash.into()),
            from: day(&settings.from)?,
            to: day(&settings.to)?,
            sweep: settings.sweep.iter().map(|axis| axis.parse()).collect::<Result<_>>()?,
        };
        blocking::run(|| experiment.check()).map(|()| (experiment, picks.notes))
    }
}

impl BacktestSettings {
    fn plan(&self) -> Result<TradingPlan> {
        self.check_all_apply()?;
        let every = self.every.unwrap_or_default();
        let no_entry = || {
            invalid("缺少买入规则 entry；不用规则的策略请用 strategy 指定 hold、dca 或 rebalance")
        };
        let weight = |typed: &String| {
            let read = narrow(typed).trim_end_matches('%').parse();
            read.map_err(|_| invalid(format!("权重“{}”不是数字", echo(typed))))
        };
        Ok(match self.strategy {
            StrategyKind::Rules => TradingPlan::Rules(Rules {
                entry: self.entry.clone().ok_or_else(no_entry)?,
                exit: self.exit.clone(),
                parameters: Default::default(),
                sizing: self.sizing()?,
                stop_loss_pct: self.stop_loss_pct,
                take_profit_pct: self.take_profit_pct,
            }),
            StrategyKind::Hold => TradingPlan::Hold,
            StrategyKind::Dca => {
                let amount = self.amount.ok_or_else(|| invalid("定投需要每期金额 amount"))?;
                TradingPlan::Dca { amount, every }
            }
            StrategyKind::Rebalance => {
                let weights = self.weights.iter().map(weight).collect::<Result<_>>()?;
                TradingPlan::Rebalance { weights, every }
            }
        })
    }

    fn sizing(&self) -> Result<Sizing> {
        match (self.percent, self.amount, self.shares) {
            (None, None, None) => Ok(Sizing::Equal),
            (Some(percent), None, None) => Ok(Sizing::Percent(percent)),
            (None, Some(amount), None) => Ok(Sizing::Amount(amount)),
            (None, None, Some(shares)) => Ok(Sizing::Shares(shares)),
            _ => Err(invalid("percent、amount 和 shares 至多填一个")),
        }
    }

    /// A setting that was silently ignored would give the result of another strategy.
    fn check_all_apply(&self) -> Result<()> {
        use StrategyKind::*;
        let settings: [(&str, bool, &[StrategyKind]); 10] = [
            ("entry", self.entry.is_some(), &[Rules]),
            ("exit", self.exit.is_some(), &[Rules]),
            ("sweep", !self.sweep.is_empty(), &[Rules]),
            ("percent", self.percent.is_some(), &[Rules]),
            ("shares", self.shares.is_some(), &[Rules]),
            ("stop_loss_pct", self.stop_loss_pct.is_some(), &[Rules]),
            ("take_profit_pct", self.take_profit_pct.is_some(), &[Rules]),
            ("amount", self.amount.is_some(), &[Rules, Dca]),
            ("every", self.every.is_some(), &[Dca, Rebalance]),
            ("weights", !self.weights.is_empty(), &[Rebalance]),
        ];
        match settings.iter().find(|(_, given, kinds)| *given && !kinds.contains(&self.strategy)) {
            Some((name, ..)) => {
                let kind = format!("{:?}", self.strategy).to_lowercase();
                Err(invalid(format!("{kind} 策略不使用 {name}，请去掉它或改用别的 strategy")))
            }
            None => Ok(()),
        }
    }
}
