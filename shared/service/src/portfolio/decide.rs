//! What the owner records by hand: cash, groups, a strategy, advice, a plan and fills.

use panqian_domain::amount::{Money, Shares};
use panqian_domain::directory::Instrument;
use panqian_domain::portfolio::dca::{Advice, Line, Plan};
use panqian_domain::portfolio::{Fill, Group, Range, Security, Statement, Strategy};
use panqian_domain::profile::Handle;
use panqian_domain::refusal::{Code, Result, invalid};
use panqian_domain::rules::Side;
use panqian_domain::symbol::Kind;
use panqian_domain::time::{Date, Moment, Time};

use super::Published;
use super::books::{Addition, Books};
use crate::{App, PATIENCE};

/// Where a first fill or cash figure goes.
const FIRST_ACCOUNT: &str = "手工记账";
const LINES_MAX: usize = 50;

impl App {
    /// `account` may be left out where there is only one.
    pub async fn set_cash(
        &self,
        user: &Handle,
        account: Option<&str>,
        amount: Money,
        date: Option<Date>,
    ) -> Result<Published> {
        let (date, time) = self.moment_of(date.unwrap_or(self.last_session().await?))?;
        if amount < Money::ZERO {
            return Err(invalid("现金余额不能是负数"));
        }
        let record = |books: &mut Books| {
            let account = choose_account(books, account.unwrap_or_default(), None)?;
            let statement = Statement::Cash { date, time, amount }.into();
            books.add(
                Addition {
                    account, label: format!("现金余额，截至 {date}"), key: None, statement
                },
                self.now(),
            )
        };
        Ok(self.amend_and_publish(user, record).await?.1)
    }

    /// Recording the same `id` again changes nothing.
    pub async fn record_trade(&self, user: &Handle, fill: Fill) -> Result<Published> {
        let (_, time) = self.moment_of(fill.date)?;
        // Units that were rounded up can make a fee of nothing come out a little below it.
        let is_sane = fill.shares.is_positive() && fill.fees > -Money::from(1);
        if !is_sane || Money::checked(fill.shares.at(fill.price).decimal()).is_none() {
            return Err(invalid("成交数量应大于 0，费用不能是负数，金额不能过大"));
        }
        if fill.symbol.kind() == Kind::Index || fill.symbol.currency() != "CNY" {
            return Err(invalid(format!(
                "账本只记录以人民币买卖的股票和基金，不能记录 {}",
                fill.symbol
            )));
        }
        let (security, key) = (Security::from(fill.symbol), Some(fill.id.clone()));
        // The report knows of splits since the last import, which the statements do not.
        let holdings =
            self.latest_report(user).await?.into_iter().flat_map(|it| it.report.holdings);
        let reported: Shares =
            holdings.filter(|it| it.symbol == security).map(|it| it.shares).sum();
        let record = |books: &mut Books| {
            if books.ledger.imports.iter().any(|import| import.key == key) {
                return Ok(());
            }
            let account = choose_account(books, &fill.account, Some(&security))?;
            let own = books.accounts().into_iter().find(|it| it.name == account);
            let held =
                own.and_then(|it| it.holdings().get(&security).copied()).unwrap_or(Shares::ZERO);
            if fill.side == Side::Sell && (held.is_zero() || fill.shares > held.max(reported)) {
                return Err(invalid(format!("账户“{account}”没有这么多 {security}，请先导入持仓")));
            }
            let word = if fill.side == Side::Buy { "买入" } else { "卖出" };
            let statement =
                Statement::Fill { entry: fill.entry(time), name: fill.name.clone() }.into();
            let label = format!("{} {word} {security}", fill.date);
            books
                .add(Addition { account, label, key: key.clone(), statement }, self.now())
                .map(drop)
        };
        Ok(self.amend_and_publish(user, record).await?.1)
    }

    /// `None` gives the holding its usual group back.
    pub async fn set_group(
        &self,
        user: &Handle,
        holding: &str,
        group: Option<Group>,
    ) -> Result<Published> {
        let security = self.report(user, None).await?.report.holding(holding)?.symbol.clone();
        let assign = |books: &mut Books| {
            match group {
                Some(group) => books.ledger.groups.insert(security.clone(), group),
                None => books.ledger.groups.remove(&security),
            };
            Ok(())
        };
        Ok(self.amend_and_publish(user, assign).await?.1)
    }

    pub async fn confirm_strategy(
        &self,
        user: &Handle,
        ranges: Vec<Range>,
        cash_reserve: Money,
    ) -> Result<Published> {
        let confirm = |books: &mut Books| {
            let strategy_id = format!("strategy-{}", books.ledger.revision + 1);
            let strategy = Strategy { strategy_id, ranges: ranges.clone(), cash_reserve };
            strategy.check().map(|()| books.ledger.strategy = Some(strategy))
        };
        Ok(self.amend_and_publish(user, confirm).await?.1)
    }

    /// Splits `budget` in the ratios of `into`, or else towards the strategy.
    pub async fn advise_dca(
        &self,
        user: &Handle,
        budget: Money,
        into: &[(String, Money)],
    ) -> Result<Published> {
        let advice = match into {
            [] => {
                Advice::toward_strategy(budget, &self.report(user, None).await?.report, self.now())?
            }
            _ => Advice::split(
                budget,
                self.dca_lines(user, into).await?,
                "按指定的比例分配",
                self.now(),
            )?,
        };
        Ok(self
            .amend_and_publish(user, |books| Ok(books.ledger.advice.replace(advice.clone())))
            .await?
            .1)
    }

    /// Confirms the advice, with `changes` to its amounts. An amount of zero drops a line.
    pub async fn confirm_plan(
        &self,
        user: &Handle,
        changes: &[(String, Money)],
        applied_at: Option<Moment>,
    ) -> Result<Published> {
        let (changes, now) = (self.dca_lines(user, changes).await?, self.now());
        if applied_at > Some(now) {
            return Err(invalid("申购时间不能晚于现在"));
        }
        let confirm = |books: &mut Books| {
            let advice = books.ledger.advice.as_ref();
            let kept = advice.iter().flat_map(|advice| &advice.lines);
            let kept =
                kept.filter(|line| changes.iter().all(|change| change.symbol != line.symbol));
            let lines: Vec<_> = changes
                .iter()
                .chain(kept)
                .filter(|line| line.amount.is_positive())
                .cloned()
                .collect();
            if lines.is_empty() {
                return Err(
                    Code::NotFound.because("没有可以确认的内容。请先生成建议，或写出基金和金额")
                );
            }
            let advised = advice.map(|advice| advice.budget).unwrap_or_default();
            Ok(books.ledger.plan.replace(Plan { confirmed_at: now, advised, lines, applied_at }))
        };
        Ok(self.amend_and_publish(user, confirm).await?.1)
    }

    /// The user's own holding, plan or advice settles a code. Otherwise it has to have one reading.
    pub async fn own_instrument(&self, user: &Handle, typed: &str) -> Result<Instrument> {
        if let Some(Published { report, .. }) = self.latest_report(user).await? {
            let planned = report.execution.iter().flat_map(|it| &it.plan.lines);
            let mut lines = planned.chain(report.advice.iter().flat_map(|it| &it.lines));
            let is_meant =
                |line: &&Line| line.symbol.code() == typed || typed.parse() == Ok(line.symbol);
            match report.holding(typed).map(|it| (it.symbol.symbol(), &it.name)) {
                Ok((Some(symbol), name))
                    if [symbol.code(), &symbol.to_string(), name].contains(&typed) =>
                {
                    return Ok(Instrument::new(symbol, name));
                }
                Err(refusal) if refusal.code == Code::AmbiguousSymbol => return Err(refusal),
                _ => {}
            }
            if let Some(line) = lines.find(is_meant) {
                return Ok(Instrument::new(line.symbol, &line.name));
            }
        }
        let desk = self.desk(PATIENCE).await?;
        let found = desk.resolve(typed).await?;
        match (found.note(), found.instrument) {
            (Some(note), _) => Err(Code::AmbiguousSymbol.because(format!("请写完整代码：{note}"))),
            (None, Instrument { symbol, name }) => {
                Ok(Instrument::new(symbol, &desk.name(symbol, &name).await))
            }
        }
    }

    /// Changes the ledger, and publishes what it then says.
    pub(super) async fn amend_and_publish<T>(
        &self,
        user: &Handle,
        change: impl FnMut(&mut Books) -> Result<T>,
    ) -> Result<(T, Published)> {
        let (answer, books) = self.amend(user, change).await?;
        Ok((answer, self.publish_if_behind(user, &books).await?))
    }

    async fn dca_lines(&self, user: &Handle, typed: &[(String, Money)]) -> Result<Vec<Line>> {
        let mut lines = Vec::<Line>::new();
        for (query, amount) in typed {
            let Instrument { symbol, name } = self.own_instrument(user, query).await?;
            if !Security::from(symbol).is_fund() {
                return Err(invalid(format!(
                    "{name} {symbol} 不是基金；场外基金请写成 {}.OF",
                    symbol.code()
                )));
            }
            if *amount < Money::ZERO
                || lines.len() >= LINES_MAX
                || lines.iter().any(|line| line.symbol == symbol)
            {
                return Err(invalid(format!(
                    "最多 {LINES_MAX} 只基金，每只写一次，金额不能是负数"
                )));
            }
            lines.push(Line { symbol, name, amount: *amount });
        }
        Ok(lines)
    }

    async fn last_session(&self) -> Result<Date> {
        Ok(self.calendar().await?.last_traded(self.now()).date())
    }

    /// Today's records fall among its trades by the time of recording, and a past day's come last.
    fn moment_of(&self, date: Date) -> Result<(Date, Time)> {
        let now = self.now();
        match date.cmp(&now.date()) {
            std::cmp::Ordering::Greater => Err(invalid(format!("日期 {date} 晚于今天"))),
            std::cmp::Ordering::Equal if now.time() < panqian_domain::calendar::CLOSE => {
                Ok((date, now.time()))
            }
            _ => Ok((date, Time::MAX)),
        }
    }
}

fn choose_account(books: &Books, named: &str, holding: Option<&Security>) -> Result<String> {
    if !named.trim().is_empty() {
        return Ok(named.trim().to_owned());
    }
    let accounts = books.accounts();
    let holders =
        accounts.iter().filter(|it| holding.is_some_and(|of| it.holdings().contains_key(of)));
    let names: Vec<_> = match holders.map(|it| it.name).collect::<Vec<_>>() {
        holders if holders.is_empty() => accounts.iter().map(|account| account.name).collect(),
        holders => holders,
    };
    match names[..] {
        [] => Ok(FIRST_ACCOUNT.to_owned()),
        [only] => Ok(only.to_owned()),
        _ => Err(invalid(format!(
            "请指明账户（命令行用 --account）：{}，或者一个新名字",
            names.join("、")
        ))),
    }
}
