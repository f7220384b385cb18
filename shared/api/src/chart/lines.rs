//! Figures over dates.

use maud::{Markup, html};
use panqian_domain::time::{DAY, Date, add_days};

use super::axis::{Frame, SIDE, Scale, Unit, placed};
use super::{key, nothing_to_draw};

/// About as many as a screen can tell apart.
const POINTS_MAX: usize = 400;

pub struct Line {
    pub name: String,
    pub look: LineStyle,
    /// Oldest first. What is not a finite number is left out.
    pub points: Vec<(Date, f64)>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum LineStyle {
    Plain,
    /// Shaded towards zero.
    Area,
    /// Thin and grey, for a benchmark or a cost.
    Reference,
    /// Shaded towards zero in the colour of a fall, for a drawdown.
    Loss,
}

/// `title` is for screen readers. The legend names the lines if there are several.
pub fn lines(title: &str, unit: Unit, lines: &[Line]) -> Markup {
    let thinned: Vec<_> = lines.iter().map(|line| thin(&line.points)).collect();
    let dates = || thinned.iter().flatten().map(|&(date, _)| date);
    let scale = Scale::holding(thinned.iter().flatten().map(|&(_, value)| value));
    let (Some(scale), Some(first), Some(last)) = (scale, dates().min(), dates().max()) else {
        return nothing_to_draw(title);
    };
    let days_in = |date: Date| date.duration_since(first).as_secs() / DAY;
    let x = |date| SIDE * days_in(date) as f64 / days_in(last).max(1) as f64;
    let colour = |index: usize| match lines[index].look {
        LineStyle::Plain | LineStyle::Area => format!("s{}", index % 8),
        LineStyle::Reference => "reference".to_owned(),
        LineStyle::Loss => "down".to_owned(),
    };
    let shapes = html! {
        // The first is drawn last, and so on top.
        @for (index, points) in thinned.iter().enumerate().rev() {
            @if let [(from, _), _, ..] = points[..] {
                @let path: String =
                    points.iter().map(|&(date, value)| format!("{:.1},{:.0} ", x(date), scale.y(value))).collect();
                @if matches!(lines[index].look, LineStyle::Area | LineStyle::Loss) {
                    @let back = format!("V{:.0}H{:.1}Z", scale.y(0.0), x(from));
                    path.area.(colour(index)) d={ "M" (path) (back) } {}
                }
                path.line.(colour(index)) d={ "M" (path) } {}
            }
        }
    };
    let ends = html! {
        @for (index, points) in thinned.iter().enumerate().rev() {
            @if let Some(&(date, value)) = points.last() {
                circle.(colour(index)) cx=(placed(x(date))) cy=(placed(scale.y(value))) r="2.5" {}
            }
        }
    };
    let legend = html! {
        @if lines.len() > 1 {
            @for (index, line) in lines.iter().enumerate() { (key(&colour(index), &line.name)) }
        }
    };
    let dates = [first, add_days(first, days_in(last) / 2), last];
    Frame { title, scale: &scale, unit, dates }.around(shapes, ends, legend)
}

/// Keeps both ends and each stretch's high and low, so that no peak or trough is smoothed away.
fn thin(points: &[(Date, f64)]) -> Vec<(Date, f64)> {
    let points: Vec<_> = points.iter().copied().filter(|(_, value)| value.is_finite()).collect();
    if points.len() <= POINTS_MAX {
        return points;
    }
    let by_value = |a: &&(Date, f64), b: &&(Date, f64)| a.1.total_cmp(&b.1);
    let stretches = points.chunks(points.len().div_ceil(POINTS_MAX / 2 - 1));
    let extremes =
        stretches.flat_map(|of| [of.iter().min_by(by_value), of.iter().max_by(by_value)]);
    let mut kept: Vec<_> =
        extremes.chain([points.first(), points.last()]).flatten().copied().collect();
    kept.sort_by_key(|&(date, _)| date);
    kept.dedup();
    kept
}

#[cfg(test)]
mod tests {
    use panqian_domain::time::date;

    use super::*;

    #[test]
    fn thinning_keeps_the_ends_and_a_one_day_crash() {
        let value = |day| if day == 3_333 { -50.0 } else { (day % 7) as f64 };
        let points: Vec<_> =
            (0..6_000).map(|day| (add_days(date(2005, 1, 1), day), value(day))).collect();
        let kept = thin(&points);
        assert!(kept.len() <= POINTS_MAX && kept.is_sorted_by_key(|point| point.0));
        assert!([0, 3_333, 5_999].iter().all(|&day| kept.contains(&points[day])));
    }

    #[test]
    fn a_chart_of_nothing_or_of_one_day_has_no_broken_figure() {
        let draw = |points| {
            lines(
                "<净值>",
                Unit::Number,
                &[Line { name: String::new(), look: LineStyle::Area, points }],
            )
            .0
        };
        assert!(draw(vec![(date(2026, 8, 3), f64::NAN)]).contains("&lt;净值&gt;：暂无数据"));
        assert!(draw(vec![(date(2026, 8, 3), 1.0)]).contains(r#"cx="0.0%" cy="50.0%""#));
    }
}
