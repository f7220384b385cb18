//! Scales, and the frame that every chart over dates shares.

use maud::{Markup, html};
use panqian_domain::time::Date;

/// Shapes are drawn in a square of this side, which is stretched to fit.
pub const SIDE: f64 = 1000.0;
const STEPS_WANTED: f64 = 4.0;

/// How the figures on an axis are written.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Unit {
    Number,
    /// In 万 or 亿 where that is shorter.
    Yuan,
    /// 12.5 is written `12.5%`.
    Percent,
}

/// A range of round figures that holds all the values.
pub struct Scale {
    lowest_step: i64,
    steps: i64,
    step: f64,
}

impl Scale {
    /// `None` without a finite value.
    pub fn holding(values: impl Iterator<Item = f64>) -> Option<Self> {
        let ranges = values.filter(|value| value.is_finite()).map(|value| (value, value));
        let (low, high) = ranges.reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)))?;
        // A range that is all rounding noise is drawn as the flat line that it is.
        let is_flat = high - low <= high.abs() * 1e-6;
        let margin = if is_flat { (high.abs() / 100.0).max(0.01) } else { 0.0 };
        let (low, high) = (low - margin, high + margin);
        let rough = (high - low) / STEPS_WANTED;
        let power = 10_f64.powf(rough.log10().floor());
        let step =
            [1.0, 2.0, 5.0, 10.0].map(|n| n * power).into_iter().find(|s| *s >= rough * 0.8)?;
        let lowest_step = (low / step).floor() as i64;
        Some(Self { lowest_step, steps: (high / step).ceil() as i64 - lowest_step, step })
    }

    /// From 0 at the top to [`SIDE`] at the bottom. What is off the scale is put at its edge.
    pub fn y(&self, value: f64) -> f64 {
        let above = (value / self.step - self.lowest_step as f64) / self.steps as f64;
        SIDE * (1.0 - above.clamp(0.0, 1.0))
    }

    fn ticks(&self) -> impl Iterator<Item = f64> {
        (0..=self.steps).map(|n| (self.lowest_step + n) as f64 * self.step)
    }

    fn label(&self, tick: f64, unit: Unit) -> String {
        let (divisor, suffix) = match (unit, self.ticks().map(f64::abs).fold(0.0, f64::max)) {
            (Unit::Percent, _) => (1.0, "%"),
            (Unit::Yuan, 1e8..) => (1e8, "亿"),
            (Unit::Yuan, 1e4..) => (1e4, "万"),
            _ => (1.0, ""),
        };
        let places = (-(self.step / divisor).log10() - 1e-9).ceil().max(0.0) as usize;
        format!("{:.places$}{suffix}", tick / divisor)
    }
}

/// Where a coordinate of the square falls in the chart, whatever its size.
pub fn placed(coordinate: f64) -> String {
    format!("{:.1}%", 100.0 * coordinate / SIDE)
}

pub struct Frame<'a> {
    pub title: &'a str,
    pub scale: &'a Scale,
    pub unit: Unit,
    /// At the left, in the middle and at the right.
    pub dates: [Date; 3],
}

impl Frame<'_> {
    /// Only `shapes` are stretched. Text and `marks` keep their size, on a phone as on a desktop.
    pub fn around(&self, shapes: Markup, marks: Markup, legend: Markup) -> Markup {
        let [first, middle, last] = self.dates;
        html! {
            figure.chart {
                svg.plot role="img" aria-label={ (self.title) "，" (first) " 至 " (last) } {
                    @for tick in self.scale.ticks() {
                        @let y = placed(self.scale.y(tick));
                        line.rule x1="0" x2="100%" y1=(y) y2=(y) {}
                        text x="100%" y=(y) dx="6" dy="4" { (self.scale.label(tick, self.unit)) }
                    }
                    text x="0" y="100%" dy="18" { (first) }
                    @if first < middle && middle < last {
                        text x="50%" y="100%" dy="18" text-anchor="middle" { (middle) }
                    }
                    @if first < last { text x="100%" y="100%" dy="18" text-anchor="end" { (last) } }
                    svg viewBox={ "0 0 " (SIDE) " " (SIDE) } preserveAspectRatio="none" { (shapes) }
                    (marks)
                }
                figcaption { (legend) }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn check(values: &[f64], unit: Unit, expected: &str) {
        let scale = Scale::holding(values.iter().copied()).unwrap();
        let labels: Vec<_> = scale.ticks().map(|tick| scale.label(tick, unit)).collect();
        assert_eq!(labels.join(" "), expected);
    }

    #[test]
    fn an_axis_has_round_figures_that_hold_the_values() {
        check(&[98_000.0, 131_000.0], Unit::Yuan, "9万 10万 11万 12万 13万 14万");
        check(&[-18.2, 0.0], Unit::Percent, "-20% -15% -10% -5% 0%");
        check(&[1.012, 1.087], Unit::Number, "1.00 1.02 1.04 1.06 1.08 1.10");
        check(&[100.0, f64::NAN], Unit::Number, "99.0 99.5 100.0 100.5 101.0");
        check(&[0.0], Unit::Yuan, "-0.010 -0.005 0.000 0.005 0.010");
    }
}
