//! Tencent: quotes in batches, and raw bars that carry a stock's dividends.

use std::collections::BTreeMap;
use std::sync::{Arc, LazyLock};

use async_trait::async_trait;
use jiff::civil::DateTime;
use panqian_domain::calendar::CLOSE;
use panqian_domain::money::{Percent, Price, Traded, parse_decimal};
use panqian_domain::quote::{Quote, Source, TradingState};
use panqian_domain::series::{Action, Bar, Effect};
use panqian_domain::symbol::{Board, InstrumentKind, Symbol};
use panqian_domain::time::{Moment, add_days};
use regex_lite::Regex;
use rust_decimal::Decimal;
use serde_json::Value;

use super::read::{self, ReplyFields, malformed, wrong_instrument};
use crate::fetch::{Fetcher, ProviderSite};
use crate::{BarSpan, History, Provider, ProviderError, ProviderResult};

static QUOTES: ProviderSite = ProviderSite {
    encoding: encoding_rs::GBK,
    ..ProviderSite::new("https://qt.gtimg.cn", 100, 10)
};
static BARS: ProviderSite = ProviderSite::new("https://proxy.finance.qq.com", 50, 20);

const SYMBOLS_A_CALL: usize = 60;
const ROWS_A_CALL: usize = 640;

pub struct Tencent(pub Arc<Fetcher>);

#[async_trait]
impl Provider for Tencent {
    fn source(&self) -> Source {
        Source::Tencent
    }

    fn fetcher(&self) -> &Fetcher {
        &self.0
    }

    async fn quotes(&self, symbols: &[Symbol]) -> ProviderResult<Vec<Quote>> {
        let batches = symbols.chunks(SYMBOLS_A_CALL).map(|batch| async move {
            let asked: BTreeMap<_, _> = batch.iter().map(|&symbol| (key(symbol), symbol)).collect();
            let keys: Vec<_> = asked.keys().map(String::as_str).collect();
            let script = self.0.text(&QUOTES, &format!("/q={}", keys.join(","))).await?;
            read::quote_lines(&script, "v_", &asked, |symbol, line| match symbol.kind() {
                InstrumentKind::OpenFund => nav(symbol, line),
                _ => quote(symbol, line),
            })
        });
        Ok(futures::future::try_join_all(batches).await?.concat())
    }

    /// Each call gives the newest rows up to an end date, so history is paged backwards.
    async fn bars(&self, symbol: Symbol, span: BarSpan) -> ProviderResult<History> {
        let (key, mut whole) = (key(symbol), Page::default());
        loop {
            let count = (span.rows - whole.bars.len()).min(ROWS_A_CALL);
            let earliest = whole.bars.first().map(|bar| bar.date);
            let end = earliest.map(|day| add_days(day, -1).to_string()).unwrap_or_default();
            let path =
                format!("/ifzqgtimg/appstock/app/newfqkline/get?param={key},day,,{end},{count},");
            let mut page = page(symbol, &self.0.json(&BARS, &path).await?)?;
            let is_older = |day| earliest.is_none_or(|earliest| day < earliest);
            page.bars.retain(|bar| is_older(bar.date));
            page.notes.retain(|note| note.is_none_or(|action| is_older(action.ex_date)));
            // One short is still a full page: today's unfinished row may have been left out.
            let is_last = page.bars.is_empty() || page.bars.len() + 1 < count;
            page.bars.append(&mut whole.bars);
            page.notes.append(&mut whole.notes);
            whole = Page { name: page.name.max(whole.name), ..page };
            if is_last || whole.bars.len() + 1 >= span.rows {
                break;
            }
        }
        // Funds' rows carry no notes, and a B share's are in another currency.
        let has_notes = symbol.is_stock() && symbol.kind() != InstrumentKind::Stock(Board::BShare);
        let actions = whole.notes.into_iter().collect::<Option<_>>().filter(|_| has_notes);
        read::history(symbol, &whole.name, whole.bars, actions, Source::Tencent)
    }
}

fn key(symbol: Symbol) -> String {
    read::prefixed(symbol, "jj")
}

/// Volume comes in lots of 100, except on STAR.
fn volume(symbol: Symbol, text: &str) -> Option<Traded> {
    Traded::parse(text, if symbol.kind() == InstrumentKind::Stock(Board::Star) { 1 } else { 100 })
}

fn stamp(text: &str) -> ProviderResult<Moment> {
    let at = DateTime::strptime("%Y%m%d%H%M%S", text).map_err(|_| malformed())?;
    Ok(Moment::at(read::date(&at.date().to_string())?, at.time()))
}

fn quote(symbol: Symbol, line: &str) -> ProviderResult<Quote> {
    let fields = ReplyFields::split(line, '~', 49)?;
    let markets = ["1", "51", "62"];
    if fields.at(2) != symbol.code() || markets.get(symbol.venue() as usize) != Some(&fields.at(0))
    {
        return Err(wrong_instrument());
    }
    let state = match fields.at(40) {
        "S" => Some(TradingState::Suspended),
        "D" | "U" | "C" => Some(TradingState::NotListed),
        _ => None,
    };
    let price = fields.price(3).or(fields.price(4)).ok_or(ProviderError::Unknown)?;
    let quote = Quote::new(symbol, fields.at(1), price, stamp(fields.at(30))?, Source::Tencent);
    Ok(Quote {
        state: state.unwrap_or(quote.state),
        open: fields.price(5),
        high: fields.price(33),
        low: fields.price(34),
        volume: volume(symbol, fields.at(6)),
        amount: fields.at(35).split('/').nth(2).and_then(|yuan| Traded::parse(yuan, 1)),
        limit_up: fields.price(47),
        limit_down: fields.price(48),
        premium_pct: Percent::parse(fields.at(77))
            .filter(|_| symbol.kind() == InstrumentKind::ListedFund),
        ..quote.moved_from(fields.price(4))
    })
}

fn nav(symbol: Symbol, line: &str) -> ProviderResult<Quote> {
    let fields = ReplyFields::split(line, '~', 9)?;
    if fields.at(0) != symbol.code() {
        return Err(wrong_instrument());
    }
    // Nothing here marks a money fund, whose figure is income. It would have no daily change.
    let change = parse_decimal(fields.at(7))
        .filter(|change| !change.is_zero() && !fields.at(1).contains("货币"));
    let (nav, change): (Price, _) = fields.price(5).zip(change).ok_or(ProviderError::Unknown)?;
    let quote = Quote::new(
        symbol,
        fields.at(1),
        nav,
        Moment::at(read::date(fields.at(8))?, CLOSE),
        Source::Tencent,
    );
    Ok(Quote { change_pct: Some(Percent::new(change)), ..quote })
}

#[derive(Default)]
struct Page {
    name: String,
    bars: Vec<Bar>,
    /// `None` for a note that we cannot read, which leaves all the actions in doubt.
    notes: Vec<Option<Action>>,
}

fn page(symbol: Symbol, reply: &Value) -> ProviderResult<Page> {
    let key = key(symbol);
    let data =
        reply["data"].as_object().ok_or_else(malformed)?.get(&key).ok_or_else(wrong_instrument)?;
    let rows =
        data["day"].as_array().ok_or_else(|| ProviderError::broken("答复里没有不复权的日线"))?;
    let quote = &data["qt"][&key];
    let taken = stamp(&read::text(&quote[30])).ok().filter(|taken| taken.time() < CLOSE);
    let mut page = Page { name: read::text(&quote[1]), ..Page::default() };
    for row in rows {
        let [day, open, close, high, low, lots, _, _, amount] =
            std::array::from_fn(|at| read::text(&row[at]));
        let bar = read::bar(
            &day,
            [&open, &high, &low, &close],
            volume(symbol, &lots),
            Traded::parse(&amount, 10_000),
        )?;
        // A reply from before the close never holds that day's bar, however late we read it.
        if taken.is_none_or(|taken| bar.date < taken.date()) {
            page.bars.push(bar);
        }
        if let Some(note) = row[6].as_object().filter(|note| !note.is_empty()) {
            let effect = note.get("FHcontent").and_then(|plan| payout(plan.as_str()?));
            page.notes.push(effect.map(|effect| Action { ex_date: bar.date, effect }));
        }
    }
    Ok(page)
}

/// Reads a plan for ten shares, such as `10转8股派25.2元` or `10派1元转4.8股(含税)`, whose parts come in
/// any order. A rights issue is not understood.
fn payout(plan: &str) -> Option<Effect> {
    static PART: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"^(?:派([\d.]+)元?|(?:送|转增?)([\d.]+)股?)(?:[(（]含税[^)）]*[)）])?")
            .expect("a valid pattern")
    });
    let mut rest = plan.strip_prefix("10").filter(|parts| !parts.is_empty())?;
    let (mut cash, mut new_shares) = (Decimal::ZERO, Decimal::ZERO);
    while !rest.is_empty() {
        let part = PART.captures(rest)?;
        let (sum, for_ten) = match part.get(1) {
            Some(yuan) => (&mut cash, yuan),
            None => (&mut new_shares, part.get(2)?),
        };
        *sum = sum.checked_add(parse_decimal(for_ten.as_str())? / Decimal::TEN)?;
        rest = &rest[part[0].len()..];
    }
    Some(Effect::Payout { cash, new_shares })
}

#[cfg(test)]
mod tests {
    use rust_decimal::dec;

    use super::*;

    #[test]
    fn a_plan_is_read_whole_or_not_at_all() {
        let plan = |cash, new_shares| Some(Effect::Payout { cash, new_shares });
        assert_eq!(payout("10派259.11元"), plan(dec!(25.911), dec!(0)));
        assert_eq!(payout("10转8股派25.2元"), plan(dec!(2.52), dec!(0.8)));
        assert_eq!(payout("10送2转3派1元"), plan(dec!(0.1), dec!(0.5)));
        assert_eq!(payout("10派1元转4.8股"), plan(dec!(0.1), dec!(0.48)));
        assert_eq!([payout("10配3股"), payout("10派1元配3股"), payout("")], [None; 3]);
    }
}
