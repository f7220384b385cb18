//! One instrument: its price, its candles, and its signal over time.

use std::fmt::Display;

use maud::{Markup, html};
use panqian_domain::instrument::Instrument;
use panqian_domain::quote::Quote;
use panqian_domain::refusal::Result;
use panqian_domain::series::Adjust;
use panqian_domain::symbol::InstrumentKind;
use panqian_domain::time::{Date, add_days};
use panqian_messages::evidence::SignalReading;
use panqian_messages::report::DISCLAIMER;
use panqian_quant::signal::{BUY_FROM, Direction, SELL_UP_TO, Window};
use panqian_service::market_view::{Bars, DayLimits, MARKET_TIMEOUT};

use crate::chart::{self, Line, LineStyle, Marker, MarkerSide, Unit};
use crate::console::Visit;
use crate::console::layout::{Page, Tab};
use crate::console::widgets::{Tone, badge, change, chip, direction, fact, named, or_unknown};

/// In days. The first is the default.
const SPANS: [(i64, &str); 3] = [(90, "近 3 月"), (180, "近半年"), (365, "近 1 年")];
const MATCHES_MAX: usize = 30;
const TURNS_MAX: usize = 5;

pub fn link(visit: &Visit, symbol: impl Display + Sync) -> String {
    visit.link("/symbol", &[("q", &symbol)])
}

/// The code stands in for a name that is not known.
pub fn title(name: &str, symbol: impl Display) -> String {
    if name.is_empty() { symbol.to_string() } else { name.to_owned() }
}

pub fn search_box(visit: &Visit) -> Markup {
    visit.search(
        "/symbol",
        html! {
            input type="search" name="q" value=(visit.fields.text("q")) required
                    aria-label="代码或名称" placeholder="代码、名称或拼音首字母";
            button { "查看" }
        },
    )
}

pub async fn show(visit: Visit) -> Result<Page> {
    let (market_view, query) =
        (visit.app.markets.view(MARKET_TIMEOUT).await?, visit.fields.text("q"));
    let found = match market_view.resolve(query).await {
        Ok(found) => found,
        Err(refusal) => {
            let matches =
                market_view.search(query).await.map_or(refusal.candidates, |(matches, _)| matches);
            return Ok(choices(&visit, &matches, &refusal.message));
        }
    };
    let symbol = found.instrument.symbol;
    let asked = SPANS.iter().find(|(days, _)| days.to_string() == visit.fields.text("days"));
    let days = asked.unwrap_or(&SPANS[0]).0;
    let from = add_days(market_view.now().date(), -days);
    let symbols = [symbol];
    let (quotes, reading, profile) = futures::join!(
        market_view.quotes(&symbols),
        market_view.signal(symbol, Window::default()),
        visit.app.access.profile(&visit.user)
    );
    // After the signal, which has left the history in the cache.
    let quote = quotes.quotes.first();
    let bars = market_view.bars_beside(quote, symbol, from).await;
    let limits = match quote {
        Some(quote) => market_view.day_limits(quote).await,
        None => None,
    };
    let scores = market_view.scores(symbol, Window::default(), from).await.unwrap_or_default();
    let name = market_view.name(symbol, quote.map_or("", |quote| &quote.name)).await;
    let is_watched = profile?.positions.contains(&symbol);

    let body = html! {
        p.lead { (symbol) }
        @if let Some(note) = found.note() { p.notice { (note) } }
        section.card {
            @if let Some(quote) = quote { (price(quote, limits, market_view.now().date())) }
            @for item in &quotes.unavailable { p.muted { "暂无报价：" (item.refusal.message) } }
            div.chips {
                @for (span, label) in SPANS {
                    (chip(&visit.link("/symbol", &[("q", &symbol), ("days", &span)]), span == days, label))
                }
            }
            @match &bars {
                Ok(bars) => (history(bars, &scores)),
                Err(refusal) => p.empty { (refusal.message) },
            }
        }
        (signal(&reading, &scores))
        div.card.pair {
            @let (action, label) = if is_watched { ("/unwatch", "移出自选") } else { ("/watch", "加入自选") };
            (visit.form(action, html! {
                button.primary[!is_watched] name="id" value=(symbol) { (label) }
            }))
            @if symbol.is_on_exchange() {
                a.button href=(visit.link("/alerts", &[("symbol", &symbol)])) { "设置提醒" }
            }
        }
        footer { (DISCLAIMER) }
    };
    Ok(Tab::Briefing.page(title(&name, symbol), body))
}

fn choices(visit: &Visit, matches: &[Instrument], why_none: &str) -> Page {
    let body = html! {
        (search_box(visit))
        section.card {
            @for Instrument { symbol, name } in matches.iter().take(MATCHES_MAX) {
                a.row.link href=(link(visit, symbol)) {
                    (named(title(name, symbol), symbol.to_string()))
                }
            }
            @if matches.is_empty() { p.empty { (why_none) } }
            @if matches.len() > MATCHES_MAX { p.muted { "还有更多，请写得再具体一些。" } }
        }
    };
    Tab::Briefing.page("查找", body)
}

fn price(quote: &Quote, limits: Option<DayLimits>, today: Date) -> Markup {
    html! {
        p.hero { (quote.symbol.show(quote.price)) small { (change(quote.change_pct)) } }
        p.muted {
            (quote.label()) " · " (quote.as_of.to_minute()) " · " (quote.source)
            @if quote.currency != "CNY" { " · " (quote.currency) }
            @if quote.stale { " " (badge(Tone::Warn, "数据滞后")) }
        }
        dl.stats {
            @if let Some(DayLimits { day, reference, limits }) = limits {
                @let show = |price| quote.symbol.show(price);
                @let is_ex = day > quote.as_of.date() && reference != quote.price;
                @let label = if is_ex { "除权参考价" } else { "昨收" };
                (fact(label, show(reference)))
                (fact("涨停", or_unknown(limits.map(|limits| show(limits.up)))))
                (fact("跌停", or_unknown(limits.map(|limits| show(limits.down)))))
            }
            @if let Some(premium) = quote.premium_pct { (fact("溢价率", premium.to_string())) }
            @if let Some(income) = quote.income_per_10k { (fact("万份收益", format!("{income} 元"))) }
            @if let Some(yearly) = quote.yield_7d_pct { (fact("七日年化", format!("{yearly}%"))) }
        }
        @if let Some(DayLimits { day, .. }) = limits && day > quote.as_of.date() {
            p.muted {
                @if day == today { "今日" } @else { "下一交易日 " (day) " " }
                "的涨跌停价由收盘价推算，遇除权除息以交易所公布的为准。"
            }
        }
    }
}

fn history(found: &Bars, scores: &[(Date, u8)]) -> Markup {
    let mark = |(date, _, turned_to)| match turned_to {
        Direction::Buy => Some(Marker { date, side: MarkerSide::Bullish, name: "转为偏强" }),
        Direction::Sell => Some(Marker { date, side: MarkerSide::Bearish, name: "转为偏弱" }),
        Direction::Hold => None,
    };
    let mut marks: Vec<_> = turns(scores).filter_map(mark).collect();
    // A score that hovers at a threshold would bury the candles.
    marks.dedup_by_key(|mark| mark.side);
    html! {
        @if found.symbol.kind() == InstrumentKind::OpenFund {
            @let points = found.bars.iter().map(|bar| (bar.date, bar.close.into())).collect();
            (chart::lines("净值", Unit::Number, &[Line { name: "净值".into(), look: LineStyle::Area, points }]))
        } @else {
            (chart::candles("日 K 线", &found.bars, &marks))
        }
        p.muted {
            @if found.adjust == Adjust::Forward { "前复权" } @else { "不复权（暂时无法复权）" } " · " (found.source)
            @if !marks.is_empty() && found.symbol.kind() != InstrumentKind::OpenFund { " · 同向的信号只标第一次" }
            @if found.stale { " " (badge(Tone::Warn, "数据滞后")) }
            @for day in &found.suspect_dates { " " (badge(Tone::Warn, format!("{day} 数据存疑"))) }
        }
    }
}

fn signal(reading: &Result<SignalReading>, scores: &[(Date, u8)]) -> Markup {
    let points = scores.iter().map(|&(date, score)| (date, score.into())).collect();
    html! {
        section.card {
            h2 { "信号" }
            @match reading {
                Ok(SignalReading { signal, as_of, stale, .. }) => {
                    p.hero { (signal.score) small { (direction(signal.direction)) } }
                    p.muted { "截至 " (as_of) " 收盘" @if *stale { " " (badge(Tone::Warn, "数据滞后")) } }
                    dl.facts {
                        (fact("趋势", &signal.reasons.trend)) (fact("动量", &signal.reasons.momentum))
                        (fact("波动", &signal.reasons.volatility))
                    }
                }
                Err(refusal) => p.empty { (refusal.message) },
            }
        }
        @if !scores.is_empty() {
            section.card {
                h2 { "历史评分" }
                (chart::lines("评分", Unit::Number, &[Line {
                    name: "评分".into(), look: LineStyle::Plain, points
                }]))
                dl.facts {
                    @for (date, score, turned_to) in turns(scores).rev().take(TURNS_MAX) {
                        (fact(&date.to_string(), html! { (score) " 分，转为 " (direction(turned_to)) }))
                    }
                }
                p.muted { (BUY_FROM) " 分及以上为偏强，" (SELL_UP_TO) " 分及以下为偏弱。每天的评分只用到当天收盘，不是涨跌的概率。" }
            }
        }
    }
}

/// The days on which the direction changed.
fn turns(scores: &[(Date, u8)]) -> impl DoubleEndedIterator<Item = (Date, u8, Direction)> {
    scores.windows(2).filter_map(|pair| {
        let ((_, before), (date, score)) = (pair[0], pair[1]);
        (Direction::of(before) != Direction::of(score)).then_some((
            date,
            score,
            Direction::of(score),
        ))
    })
}
