//! The made-up market in each service's own format.

use panqian_domain::calendar::{Calendar, days_after};
use panqian_domain::symbol::{InstrumentKind, Symbol};
use panqian_domain::time::{DAY, Date, Moment, add_days, date, parse_date, time};
use serde_json::{Value, json};

use super::facts::{Day, day_before, is_open, on_tick};
use super::{Facts, Payout, Service};
use crate::support::symbol;

const FUND_DAYS: usize = 100;
const MONEY_FUND: &str = "000198";

impl Facts {
    pub(super) fn reply(&self, service: Service, request: &str, now: Moment) -> Option<String> {
        use Service::*;
        let value = |name| after(request, name);
        let fund = |name| Some(symbol(&format!("{}.OF", value(name)?)));
        let json = match service {
            TencentQuotes | SinaQuotes if self.lacks_quotes => return None,
            TencentQuotes => return Some(self.tencent_quotes(value("/q=")?, now)),
            SinaQuotes => return Some(self.sina_quotes(value("/list=")?, now)),
            SinaFactors => return Some(self.sina_factors(value("/company/")?, now)),
            FundPage => return Some(self.fund_page(value("/pingzhongdata/")?.get(..6)?, now)),
            FundHoldings => return Some(self.holdings_table(fund("&code=")?)),
            OpenFundList => return Some(self.open_fund_list()),
            TencentBars => self.tencent_bars(value("param=")?, now)?,
            SinaBars => {
                self.sina_bars(symbol(value("symbol=")?), value("datalen=")?.parse().ok()?, now)
            }
            SinaNavs => self.sina_navs(fund("symbol=")?, now),
            SinaStockList | SinaListedFundList => self.sina_list(request)?,
            EastmoneyQuotes | EastmoneyBars => json!({"data": null}),
            EastmoneyDividends => {
                self.dividends(Symbol::listed(value("CODE=%22")?.get(..6)?)?, now)
            }
            EastmoneyStockList => self.eastmoney_list(Symbol::is_stock),
            EastmoneyListedFundList => self.eastmoney_list(is_listed_fund),
            FundValue => {
                let days = self.bars(fund("fundCode=")?, now.plus(-DAY), None, 1);
                let row =
                    |day: &Day| json!({"FSRQ": day.date, "DWJZ": day.close, "SGZT": "限大额"});
                json!({"ErrCode": 0, "Data": {"LSJZList": Value::from_iter(days.iter().map(row))}})
            }
            FundMobile if self.is_mobile_busy => json!({"Datas": null, "ErrCode": 61_136_403}),
            FundMobile => {
                let etf = self.feeders.get(&fund("FCODE=")?).map(Symbol::code);
                json!({"ErrCode": 0, "Datas": {"ETFCODE": etf}, "Expansion": "2025-12-31"})
            }
            Calendar => self.month(parse_date(&format!("{}-01", value("month=")?)).ok()?)?,
        };
        Some(json.to_string())
    }

    fn known<'a>(&self, keys: &'a str) -> impl Iterator<Item = (&'a str, Symbol)> {
        let asked = keys.split(',').map(|key| (key, symbol(&key.replace("f_", "of"))));
        asked.filter(|(_, symbol)| !self.unknown.contains(symbol))
    }

    fn listed(
        &self,
        is_wanted: impl Fn(Symbol) -> bool,
    ) -> impl Iterator<Item = (&Symbol, &String)> {
        self.names.iter().filter(move |(symbol, _)| is_wanted(**symbol))
    }

    /// Those that the price shows by `now`.
    fn gone_ex(&self, symbol: Symbol, now: Moment) -> impl Iterator<Item = &Payout> {
        self.payouts(symbol).iter().filter(move |payout| payout.ex_date <= now.date())
    }

    fn tencent_quotes(&self, keys: &str, now: Moment) -> String {
        let line = |(key, symbol)| format!("v_{key}=\"{}\";\n", self.tencent_quote(symbol, now));
        let found: String = self.known(keys).map(line).collect();
        if found.is_empty() { "v_pv_none_match=\"1\";".into() } else { found }
    }

    fn tencent_quote(&self, symbol: Symbol, now: Moment) -> String {
        let (name, day) = (self.name(symbol), self.latest(symbol, now));
        let (price, before) = (day.close, self.reference(symbol, day.date));
        if !symbol.is_on_exchange() {
            let (code, change) = (symbol.code(), (price / before - 1.0) * 100.0);
            return format!("{code}~{name}~0~0~~{price}~{price}~{change:.4}~{}~", day.date);
        }
        let mut fields = vec![String::new(); 60];
        fields[..5].clone_from_slice(&[
            ["1", "51", "62"][symbol.venue() as usize].into(),
            name,
            symbol.code().into(),
            price.to_string(),
            before.to_string(),
        ]);
        let traded = Calendar::default().last_traded(now);
        fields[30] = traded.to_string()[..19].replace(['-', 'T', ':'], "");
        if day.has_trades {
            [fields[5], fields[33], fields[34]] =
                [day.open, day.high, day.low].map(|price| price.to_string());
        }
        if self.suspended_after.contains_key(&symbol) {
            fields[40] = "S".into();
        }
        fields.join("~")
    }

    fn tencent_bars(&self, parameters: &str, now: Moment) -> Option<Value> {
        let [key, _, _, end, count, _] = parameters.split(',').collect::<Vec<_>>()[..] else {
            return None;
        };
        let symbol = symbol(key);
        let row = |day: Day| {
            let scale = if self.tencent_slips.contains(&day.date) { 0.5 } else { 1.0 };
            let [open, close, high, low] = [day.open, day.close, day.high, day.low]
                .map(|price| on_tick(symbol, price * scale).to_string());
            let payout = self.payouts(symbol).iter().find(|payout| payout.ex_date == day.date);
            let note = match payout {
                Some(payout) if symbol.is_stock() => json!({"FHcontent": plan(payout)}),
                _ => json!({}),
            };
            json!([day.date, open, close, high, low, "100", note])
        };
        let bars = self.bars(symbol, now, parse_date(end).ok(), count.parse().ok()?);
        let rows: Vec<_> = bars.into_iter().map(row).collect();
        Some(
            json!({"code": 0, "data": {key: {"day": rows, "qt": {key: ["1", self.name(symbol)]}}}}),
        )
    }

    fn sina_quotes(&self, keys: &str, now: Moment) -> String {
        let line =
            |(key, symbol)| format!("var hq_str_{key}=\"{}\";\n", self.sina_quote(symbol, now));
        let found: String = self.known(keys).map(line).collect();
        if found.is_empty() { format!("var hq_str_{keys}=\"\";") } else { found }
    }

    fn sina_quote(&self, symbol: Symbol, now: Moment) -> String {
        let (name, day) = (self.name(symbol), self.latest(symbol, now));
        let (price, before) = (day.close, self.reference(symbol, day.date));
        let traded = Calendar::default().last_traded(now);
        let (date, time) = (traded.date(), traded.time());
        if !symbol.is_on_exchange() {
            return format!("{name},{price},{price},{before},{date},1");
        }
        let [open, high, low] =
            if day.has_trades { [day.open, day.high, day.low] } else { [0.0; 3] };
        format!("{name},{open},{before},{price},{high},{low}{},{date},{time},00", ",0".repeat(24))
    }

    fn sina_bars(&self, symbol: Symbol, count: usize, now: Moment) -> Value {
        let row = |Day { date, open, high, low, close, .. }| json!({"day": date, "open": open, "high": high, "low": low, "close": close, "volume": "10000"});
        self.bars(symbol, now, None, count).into_iter().map(row).collect()
    }

    /// A stock has a factor that steps on each ex-date, and a fund its units and its cash so far.
    fn sina_factors(&self, key: &str, now: Moment) -> String {
        let symbol = symbol(key);
        let (mut factor, mut units, mut paid) = (1.0, 1.0, 0.0);
        let mut rows = vec![json!({"d": "1900-01-01", "f": "1", "s": "1", "u": "0"})];
        for &Payout { ex_date, cash, new_shares, .. } in self.gone_ex(symbol, now) {
            factor *= self.reference(symbol, ex_date) / self.close(symbol, day_before(ex_date));
            paid += cash * units;
            units *= 1.0 + new_shares;
            let [f, s, u] = [factor, units, paid].map(|number| format!("{number:.12}"));
            rows.insert(0, json!({"d": ex_date, "f": f, "s": s, "u": u}));
        }
        let file = if symbol.is_stock() { "qfq" } else { "hfq" };
        format!("var {key}{file}={}", json!({"total": rows.len(), "data": rows}))
    }

    fn sina_navs(&self, fund: Symbol, now: Moment) -> Value {
        let row = |day: Day| {
            let past = self.payouts(fund).iter().filter(|payout| payout.ex_date <= day.date);
            let accumulated = past
                .rev()
                .fold(day.close, |nav, payout| nav * (1.0 + payout.new_shares) + payout.cash);
            json!({"fbrq": day.date, "jjjz": day.close, "ljjz": on_tick(fund, accumulated)})
        };
        let rows: Vec<_> =
            self.bars(fund, now, None, FUND_DAYS).into_iter().rev().map(row).collect();
        json!({"result": {"data": {"total_num": rows.len(), "data": rows}}})
    }

    fn sina_list(&self, request: &str) -> Option<Value> {
        let node = after(request, "node=")?;
        let rows = self.listed(|symbol| match node {
            "hs_a" => symbol.is_stock(),
            _ => node == "etf_hq_fund" && symbol.is_on_exchange() && !symbol.is_stock(),
        });
        let rows: Vec<_> =
            rows.map(|(symbol, name)| json!({"symbol": symbol, "name": name})).collect();
        Some(if request.contains("Count") { json!(rows.len().to_string()) } else { json!(rows) })
    }

    fn eastmoney_list(&self, is_wanted: fn(Symbol) -> bool) -> Value {
        let row = |(symbol, name): (&Symbol, &String)| json!({"f12": symbol.code(), "f14": name});
        let rows: Vec<_> = self.listed(is_wanted).map(row).collect();
        json!({"data": {"total": rows.len(), "diff": rows}})
    }

    fn open_fund_list(&self) -> String {
        let funds = self.listed(|symbol| !symbol.is_on_exchange());
        let rows: Value = funds.map(|(fund, name)| json!([fund.code(), "", name])).collect();
        format!("var r = {rows};")
    }

    /// A plan is announced a week before its ex-date.
    fn dividends(&self, stock: Symbol, now: Moment) -> Value {
        let announced = |payout: &Payout| add_days(payout.ex_date, -7);
        let known = self.payouts(stock).iter().filter(|payout| announced(payout) <= now.date());
        let row = |payout: &Payout| {
            json!({
                "SECURITY_CODE": stock.code(),
                "EX_DIVIDEND_DATE": payout.ex_date,
                "NOTICE_DATE": announced(payout),
                "PRETAX_BONUS_RMB": for_ten(payout.cash),
                "BONUS_RATIO": null,
                "IT_RATIO": for_ten(payout.new_shares),
            })
        };
        json!({"result": {"pages": 1, "data": Value::from_iter(known.map(row))}})
    }

    /// One page serves a code both on the exchange and off it.
    fn fund_page(&self, code: &str, now: Moment) -> String {
        if code == MONEY_FUND {
            let days = json!([[midnight_ms(day_before(now.date())), 0.4]]);
            return format!(
                r#"var ishb=true;var fS_code = "{code}";var Data_millionCopiesIncome = {days};"#
            );
        }
        let fund = symbol(&format!("{code}.OF"));
        let listed = Symbol::listed(code).filter(|&listed| is_listed_fund(listed));
        let payouts =
            self.payouts(listed.filter(|it| self.payouts.contains_key(it)).unwrap_or(fund));
        let point = |day: Day| {
            let is_out = now >= Moment::at(day.date, time(20, 0, 0, 0));
            let event = match payouts.iter().find(|payout| payout.nav_date == day.date && is_out) {
                Some(Payout { cash, .. }) if *cash > 0.0 => format!("分红：每份派现金{cash}元"),
                Some(split) => format!("拆分：每份基金份额分拆{}份", split.new_shares + 1.0),
                None => String::new(),
            };
            json!({"x": midnight_ms(day.date), "y": day.close, "unitMoney": event})
        };
        let points: Value = self.bars(fund, now, None, FUND_DAYS).into_iter().map(point).collect();
        format!(
            r#"var ishb=false;var fS_name = "{}";var fS_code = "{code}";var Data_netWorthTrend = {points};"#,
            self.name(fund)
        )
    }

    /// Every fund holds one stock. A feeder's table is from before it became one.
    fn holdings_table(&self, fund: Symbol) -> String {
        let (name, day) = match self.feeders.contains_key(&fund) {
            true => ("示例ETF联接A", "2019-12-31"),
            false => ("示例混合", "2025-12-31"),
        };
        format!(
            "var apidata={{ content:\"<a href='/{}.html'>{name}</a>截止至：<font>{day}</font><tbody>\
             <tr><td>1</td><td><a href='/r/1.600519'>600519</a></td><td>贵州茅台</td>\
             <td>5.00%</td><td>1</td><td>2</td></tr></tbody>\"}};",
            fund.code()
        )
    }

    fn month(&self, first: Date) -> Option<Value> {
        let days = days_after(first.yesterday().ok()?).take(first.days_in_month() as usize);
        let published = days.filter(|&day| day <= self.calendar_end.unwrap_or(date(2027, 12, 31)));
        let row = |day| json!({"jyrq": day, "jybz": u8::from(is_open(day)).to_string()});
        Some(json!({"data": Value::from_iter(published.map(row))}))
    }
}

/// The text in `request` between `before` and the next delimiter.
fn after<'a>(request: &'a str, before: &str) -> Option<&'a str> {
    request.split_once(before)?.1.split(['&', '/']).next()
}

fn midnight_ms(day: Date) -> i64 {
    Moment::at(day, Default::default()).unix() * 1000
}

fn is_listed_fund(symbol: Symbol) -> bool {
    symbol.kind() == InstrumentKind::ListedFund
}

fn for_ten(per_share: f64) -> f64 {
    (per_share * 1e7).round() / 1e6
}

fn plan(payout: &Payout) -> String {
    let (cash, new_shares) = (for_ten(payout.cash), for_ten(payout.new_shares));
    match payout.note {
        Some(note) => note.into(),
        None if new_shares == 0.0 => format!("10派{cash}元"),
        None if cash == 0.0 => format!("10转{new_shares}股"),
        None => format!("10转{new_shares}股派{cash}元"),
    }
}
