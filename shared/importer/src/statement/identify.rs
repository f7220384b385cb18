//! Which security a row means. Its code alone does not say: 000001 is a bank, an index and a fund.

use std::cell::OnceCell;
use std::collections::HashMap;

use panqian_books::portfolio::{Security, looks_like_fund};
use panqian_domain::directory::{Directory, Resolved};
use panqian_domain::instrument::{Instrument, tidy_name};
use panqian_domain::symbol::{InstrumentKind, Symbol, Venue};
use panqian_domain::text::{echo, fold};

use super::layouts::Venues;

pub struct Identifier<'a> {
    directory: &'a Directory,
    venues: Venues,
    /// By a row's code, name and market, and whether it was dealt off the exchange.
    known: HashMap<(&'a str, &'a str, &'a str, bool), Security>,
    stocks_by_name: OnceCell<HashMap<String, Symbol>>,
    /// How each code that had several readings was taken.
    pub notes: Vec<String>,
}

impl<'a> Identifier<'a> {
    pub fn new(directory: &'a Directory, venues: Venues) -> Self {
        let (known, stocks_by_name, notes) = Default::default();
        Self { directory, venues, known, stocks_by_name, notes }
    }

    pub fn identify(
        &mut self,
        code: &'a str,
        name: &'a str,
        market: &'a str,
        is_off_exchange: bool,
    ) -> Result<Security, String> {
        let key = (code, name, market, is_off_exchange);
        if let Some(known) = self.known.get(&key) {
            return Ok(known.clone());
        }
        let security = self.read(code, &tidy_name(name), &fold(market), is_off_exchange)?;
        if security.symbol().is_some_and(|symbol| symbol.kind() == InstrumentKind::Index) {
            return Err(format!("{security} 是指数，不能持有"));
        }
        self.known.insert(key, security.clone());
        Ok(security)
    }

    fn read(
        &mut self,
        typed: &str,
        name: &str,
        market: &str,
        is_off_exchange: bool,
    ) -> Result<Security, String> {
        let folded = fold(typed);
        // A spreadsheet turns a code into a number, which may gain a fraction or a separator.
        let digits = folded.split_once('.').filter(|(_, rest)| rest.bytes().all(|it| it == b'0'));
        let digits = digits.map_or(&*folded, |(whole, _)| whole).replace(',', "");
        if digits.is_empty() {
            return Err("没有证券代码".into());
        }
        if !digits.bytes().all(|byte| byte.is_ascii_digit()) {
            let security = folded.parse().or_else(|_| self.resolve(typed))?;
            return self.check_name(security, name);
        }
        let is_hong_kong = market.contains('港') || market.contains("HK");
        if is_hong_kong || (digits.len() == 5 && digits.starts_with('0')) {
            return parse(&format!("{digits:0>5}.HK"));
        }
        if digits.len() > 6 {
            return Err(format!("“{}”不是 6 位代码", echo(typed)));
        }
        let code = format!("{digits:0>6}");
        let listed = Symbol::listed(&code);
        let fund = Symbol::new(Venue::OffExchange, &code);
        let is_named =
            |symbol: Symbol| !name.is_empty() && self.directory.instrument(symbol).name == name;
        let is_fund = is_off_exchange
            || self.venues == Venues::OffExchange
            || ["场外", "开放"].iter().any(|word| market.contains(word))
            || (listed.is_none_or(|it| it.is_stock() && !is_named(it))
                && (looks_like_fund(name)
                    || fund.is_some_and(is_named)
                    || code.starts_with("519")));
        // A LOF has one code on and off the exchange, and two prices.
        if self.venues == Venues::Any && !is_fund && listed.is_some() && name.contains("LOF") {
            return Err(format!("{name} 在场内和场外都能持有，请写完整代码，场外是 {code}.OF"));
        }
        match (fund.filter(|_| is_fund), listed) {
            (Some(fund), _) => Ok(fund.into()),
            (None, Some(listed)) if self.venues == Venues::Exchange => Ok(listed.into()),
            (None, Some(listed))
                if !name.is_empty()
                    && (is_named(listed) || !listed.is_stock() || !self.is_known(fund)) =>
            {
                self.check_name(listed.into(), name)
            }
            (None, None)
                if name.contains('债')
                    || (self.venues == Venues::Exchange && !is_old_beijing(&code)) =>
            {
                let is_shanghai =
                    ["01", "02", "10", "11", "20", "7"].iter().any(|it| code.starts_with(it));
                let in_shanghai =
                    market.contains(['上', '沪']) || (is_shanghai && !market.contains('深'));
                parse(&format!("{code}.{}", if in_shanghai { "SH" } else { "SZ" }))
            }
            _ if name.is_empty() || is_old_beijing(&code) => self.resolve(&code),
            _ => self.resolve(&format!("{name} {code}")),
        }
    }

    fn is_known(&self, symbol: Option<Symbol>) -> bool {
        symbol.is_some_and(|symbol| !self.directory.instrument(symbol).name.is_empty())
    }

    fn resolve(&mut self, query: &str) -> Result<Security, String> {
        let found = self.directory.resolve(query).and_then(Resolved::settled);
        let found = found.map_err(|refusal| refusal.message)?;
        let symbol = found.instrument.symbol;
        // Any six digits could be a fund's, and a bond's look no different.
        if symbol.kind() == InstrumentKind::OpenFund && !self.directory.contains(symbol) {
            return Err(format!(
                "证券名录还不完整，无法确定 {} 是什么，请加上名称；场外基金也可以写成 {symbol}",
                symbol.code()
            ));
        }
        self.notes.extend(found.note());
        Ok(symbol.into())
    }

    /// Names change and are cut short, so only another company's exact name is a mismatch.
    fn check_name(&self, security: Security, name: &str) -> Result<Security, String> {
        let Some(symbol) = security.symbol().filter(|it| it.is_stock() && !name.is_empty()) else {
            return Ok(security);
        };
        let own = self.directory.instrument(symbol);
        let stocks = || {
            let all = self
                .directory
                .symbols()
                .filter(|it| it.is_stock())
                .map(|it| self.directory.instrument(it));
            all.map(|Instrument { symbol, name }| (name, symbol)).collect()
        };
        match (own.name != name)
            .then(|| self.stocks_by_name.get_or_init(stocks).get(name))
            .flatten()
        {
            Some(other) => Err(format!("代码与名称不符：{own}，而“{name}”是 {other}")),
            None => Ok(security),
        }
    }
}

fn is_old_beijing(code: &str) -> bool {
    ["43", "83", "87"].iter().any(|prefix| code.starts_with(prefix))
}

fn parse(full: &str) -> Result<Security, String> {
    full.parse().map_err(|_| format!("无法识别代码“{}”", echo(full)))
}
