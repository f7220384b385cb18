//! Daily candles, red for up, with marks on chosen days.

use maud::{Markup, html};
use panqian_domain::series::Bar;
use panqian_domain::time::Date;

use super::axis::{Frame, SIDE, Scale, Unit, placed};
use super::{key, nothing_to_draw};

/// Past this, each candle stands for several days.
const CANDLES_MAX: usize = 130;

pub struct Marker {
    /// A mark on a day outside the chart is left out.
    pub date: Date,
    pub side: MarkerSide,
    /// For the legend, such as 买入.
    pub name: &'static str,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum MarkerSide {
    /// Points up, from below the candle.
    Bullish,
    /// Points down, from above it.
    Bearish,
}

impl MarkerSide {
    fn class(self) -> &'static str {
        match self {
            Self::Bullish => "bullish",
            Self::Bearish => "bearish",
        }
    }
}

/// `bars` are oldest first. `title` is for screen readers.
pub fn candles(title: &str, bars: &[Bar], marks: &[Marker]) -> Markup {
    let scale = Scale::holding(bars.iter().flat_map(|bar| [bar.low.into(), bar.high.into()]));
    let (Some(scale), Some(first), Some(last)) = (scale, bars.first(), bars.last()) else {
        return nothing_to_draw(title);
    };
    let days_each = bars.len().div_ceil(CANDLES_MAX);
    let candles: Vec<_> = bars.chunks(days_each).filter_map(merge).collect();
    let width = SIDE / candles.len() as f64;
    let x = |index: usize| width * (index as f64 + 0.5);
    let outline = |(index, bar): (usize, &Bar)| {
        let [open, high, low, close] =
            [bar.open, bar.high, bar.low, bar.close].map(|p| scale.y(p.into()));
        let (x, half) = (x(index), (width * 0.25).min(12.0));
        format!(
            "M{x:.1},{high:.0}V{low:.0}M{:.1},{open:.0}H{:.1}V{close:.0}H{0:.1}Z",
            x - half,
            x + half
        )
    };
    let shapes = html! {
        @for (class, rose) in [("up", true), ("down", false)] {
            @let alike = candles.iter().enumerate().filter(|(_, bar)| (bar.close >= bar.open) == rose);
            path.candles.(class) d=(alike.map(outline).collect::<String>()) {}
        }
    };
    let shown: Vec<_> =
        marks.iter().filter(|mark| (first.date..=last.date).contains(&mark.date)).collect();
    let pointers = html! {
        @for mark in &shown {
            @let index = candles.partition_point(|bar| bar.date < mark.date);
            @let (price, pointer) = match mark.side {
                MarkerSide::Bullish => (candles[index].low, "M0,4l4.5,8h-9Z"),
                MarkerSide::Bearish => (candles[index].high, "M0,-4l4.5,-8h-9Z"),
            };
            svg x=(placed(x(index))) y=(placed(scale.y(price.into()))) {
                path.(mark.side.class()) d=(pointer) { title { (mark.date) " " (mark.name) } }
            }
        }
    };
    let legend = html! {
        @for side in [MarkerSide::Bullish, MarkerSide::Bearish] {
            @if let Some(mark) = shown.iter().find(|mark| mark.side == side) {
                (key(side.class(), mark.name))
            }
        }
        @if days_each > 1 { span { "每根 K 线为 " (days_each) " 个交易日" } }
    };
    let dates = [first.date, bars[bars.len() / 2].date, last.date];
    Frame { title, scale: &scale, unit: Unit::Number, dates }.around(shapes, pointers, legend)
}

/// One candle for all the days, dated by the last.
fn merge(days: &[Bar]) -> Option<Bar> {
    days.iter().copied().reduce(|so_far, day| Bar {
        open: so_far.open,
        high: so_far.high.max(day.high),
        low: so_far.low.min(day.low),
        ..day
    })
}
