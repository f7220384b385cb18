//! Functions that look back along a column. A window that reaches before the first bar, or holds an
//! undefined value (NaN), is undefined.

use std::iter::repeat_n;

/// How many bars a window holds. Zero means all since the first defined value.
#[derive(Clone, Copy)]
pub enum WindowLength<'a> {
    Fixed(usize),
    Each(&'a [f64]),
}

impl WindowLength<'_> {
    fn at(self, bar: usize) -> Option<usize> {
        match self {
            Self::Fixed(bars) => Some(bars),
            Self::Each(spans) => (spans[bar] >= 0.0).then_some(spans[bar] as usize),
        }
    }

    /// The first bar of each bar's window, where that is defined.
    fn starts(self, x: &[f64]) -> impl Iterator<Item = Option<usize>> {
        let (origin, mut whole_from) = (x.iter().position(|value| value.is_finite()), 0);
        x.iter().enumerate().map(move |(bar, value)| {
            if !value.is_finite() {
                whole_from = bar + 1;
            }
            match self.at(bar)? {
                0 => origin.filter(|_| whole_from <= bar),
                bars => (bar + 1).checked_sub(bars).filter(|&start| start >= whole_from),
            }
        })
    }
}

pub fn earlier(x: &[f64], back: WindowLength) -> Vec<f64> {
    match back {
        WindowLength::Fixed(bars) => {
            padded(x.len(), x[..x.len().saturating_sub(bars)].iter().copied())
        }
        WindowLength::Each(_) => {
            or_undefined((0..x.len()).map(|bar| Some(x[bar.checked_sub(back.at(bar)?)?])))
        }
    }
}

pub fn sum(x: &[f64], span: WindowLength) -> Vec<f64> {
    scaled_sum(x, span, |_| 1.0)
}

pub fn mean(x: &[f64], span: WindowLength) -> Vec<f64> {
    scaled_sum(x, span, |bars| 1.0 / bars as f64)
}

fn scaled_sum(x: &[f64], span: WindowLength, scale: impl Fn(usize) -> f64) -> Vec<f64> {
    let mut totals = vec![0.0; x.len() + 1];
    let mut total = 0.0;
    for (slot, &value) in totals[1..].iter_mut().zip(x) {
        total += if value.is_finite() { value } else { 0.0 };
        *slot = total;
    }
    if let WindowLength::Fixed(bars @ 1..) = span {
        let (ends, by) = (totals.get(bars..).unwrap_or_default(), scale(bars));
        let sums = ends.iter().zip(&totals).map(|(end, start)| (end - start) * by);
        return with_gaps(padded(x.len(), sums), x, bars);
    }
    or_undefined(
        span.starts(x).zip(1..).map(|(start, end)| {
            start.map(|start| (totals[end] - totals[start]) * scale(end - start))
        }),
    )
}

pub fn highest(x: &[f64], span: WindowLength) -> Vec<f64> {
    extreme(x, span, |a, b| a > b)
}

pub fn lowest(x: &[f64], span: WindowLength) -> Vec<f64> {
    extreme(x, span, |a, b| a < b)
}

pub fn bars_since_highest(x: &[f64], span: WindowLength) -> Vec<f64> {
    let places = extreme_places(x, span, |a, b| a > b).enumerate();
    or_undefined(places.map(|(bar, place)| Some((bar - place?) as f64)))
}

fn extreme(x: &[f64], span: WindowLength, beats: impl Fn(f64, f64) -> bool) -> Vec<f64> {
    let WindowLength::Fixed(bars @ 1..) = span else {
        return or_undefined(extreme_places(x, span, beats).map(|place| Some(x[place?])));
    };
    // Each pass joins two windows into one up to twice as long, with no branch to mispredict.
    let (mut best, mut covered) = (x.to_vec(), 1);
    while covered < bars {
        let step = covered.min(bars - covered);
        let pairs = best.iter().zip(best.get(step..).unwrap_or_default());
        best = pairs.map(|(&a, &b)| if beats(a, b) { a } else { b }).collect();
        covered += step;
    }
    with_gaps(padded(x.len(), best.into_iter()), x, bars)
}

/// Where each window's extreme lies. Of equals, the latest counts.
fn extreme_places(
    x: &[f64],
    span: WindowLength,
    beats: impl Fn(f64, f64) -> bool,
) -> impl Iterator<Item = Option<usize>> {
    let mut unbeaten: Vec<usize> = Vec::new();
    span.starts(x).enumerate().map(move |(bar, start)| {
        if x[bar].is_finite() {
            while unbeaten.pop_if(|&mut earlier| !beats(x[earlier], x[bar])).is_some() {}
            unbeaten.push(bar);
        }
        start.map(|start| unbeaten[unbeaten.partition_point(|&place| place < start)])
    })
}

pub fn weighted_mean(x: &[f64], bars: usize) -> Vec<f64> {
    let weights = (bars * (bars + 1) / 2) as f64;
    sum_of_terms(x, bars, |value, _, place| value * ((place + 1) as f64 / weights))
}

/// Of the whole window, dividing by N.
pub fn deviation(x: &[f64], bars: usize) -> Vec<f64> {
    let squares = sum_of_terms(x, bars, |value, last, _| (value - last) * (value - last));
    let spread = |(square, off): (f64, f64)| (square / bars as f64 - off * off).abs().sqrt();
    squares.into_iter().zip(mean_from_last(x, bars)).map(spread).collect()
}

pub fn mean_deviation(x: &[f64], bars: usize) -> Vec<f64> {
    let offsets = mean_from_last(x, bars);
    let mean_distance = |(window, off): (&[f64], &f64)| {
        window.iter().map(|value| (value - window[bars - 1] - off).abs()).sum::<f64>() / bars as f64
    };
    let offsets = offsets.get(bars - 1..).unwrap_or_default();
    padded(x.len(), x.windows(bars).zip(offsets).map(mean_distance))
}

/// Each window's mean, measured from its last value, so that a flat window deviates by exactly zero.
fn mean_from_last(x: &[f64], bars: usize) -> Vec<f64> {
    let share = 1.0 / bars as f64;
    sum_of_terms(x, bars, |value, last, _| (value - last) * share)
}

/// Sums `term(value, the window's last value, the value's place in it)` over each window.
fn sum_of_terms(x: &[f64], bars: usize, term: impl Fn(f64, f64, usize) -> f64) -> Vec<f64> {
    let lasts = x.get(bars - 1..).unwrap_or_default();
    let mut sums = vec![0.0; lasts.len()];
    for place in 0..bars.min(x.len()) {
        for ((sum, &value), &last) in sums.iter_mut().zip(&x[place..]).zip(lasts) {
            *sum += term(value, last, place);
        }
    }
    padded(x.len(), sums.into_iter())
}

/// A recursive average. It starts from the first value, and carries its state past a gap.
pub fn smooth(x: &[f64], weights: &[f64]) -> Vec<f64> {
    let is_defined = |value: f64, weight: f64| value.is_finite() && (0.0..=1.0).contains(&weight);
    let pairs = x.iter().copied().zip(weights.iter().copied());
    let first = pairs.clone().find(|&(value, weight)| is_defined(value, weight));
    let mut average = first.map_or(f64::NAN, |(value, _)| value);
    let next = |(value, weight)| {
        // In a gap nothing is added and all is kept, which leaves one multiplication and one
        // addition for each bar to wait on.
        let defined = is_defined(value, weight);
        let (added, kept) = if defined { (weight * value, 1.0 - weight) } else { (0.0, 1.0) };
        average = added + kept * average;
        if defined { average } else { f64::NAN }
    };
    pairs.map(next).collect()
}

pub fn bars_last(x: &[f64]) -> Vec<f64> {
    running(x, f64::NAN, |since, value| if holds(value) { 0.0 } else { since + 1.0 })
}

pub fn bars_last_count(x: &[f64]) -> Vec<f64> {
    running(x, 0.0, |streak, value| if holds(value) { streak + 1.0 } else { 0.0 })
}

pub fn bars_count(x: &[f64]) -> Vec<f64> {
    running(x, 0.0, |count, value| if count > 0.0 || !value.is_nan() { count + 1.0 } else { 0.0 })
}

/// After each signal, drops those of the next `bars` bars.
pub fn filter(x: &[f64], bars: usize) -> Vec<f64> {
    let mut free_from = 0;
    let pass = |(bar, &value): (usize, &f64)| {
        let passes = holds(value) && bar >= free_from;
        if passes {
            free_from = bar + bars + 1;
        }
        f64::from(passes)
    };
    x.iter().enumerate().map(pass).collect()
}

fn holds(value: f64) -> bool {
    value.abs() > 0.0
}

fn running(x: &[f64], mut state: f64, next: impl Fn(f64, f64) -> f64) -> Vec<f64> {
    let step = |&value: &f64| {
        state = next(state, value);
        state
    };
    x.iter().map(step).collect()
}

fn or_undefined(values: impl Iterator<Item = Option<f64>>) -> Vec<f64> {
    values.map(|value| value.unwrap_or(f64::NAN)).collect()
}

/// The last values of a column of `bars`, after as many undefined ones as it takes.
fn padded(bars: usize, last: impl ExactSizeIterator<Item = f64>) -> Vec<f64> {
    let mut column = Vec::with_capacity(bars);
    column.extend(repeat_n(f64::NAN, bars - last.len()));
    column.extend(last);
    column
}

/// Makes undefined each of `results` whose window holds a gap in `x`.
fn with_gaps(mut results: Vec<f64>, x: &[f64], bars: usize) -> Vec<f64> {
    const STRIDE: usize = 64;
    let mut done = 0;
    for (values, start) in x.chunks(STRIDE).zip((0..).step_by(STRIDE)) {
        // Looking at all of a stride at once is quicker than stopping at its first gap.
        if values.iter().fold(true, |whole, value| whole & (value.abs() < f64::INFINITY)) {
            continue;
        }
        for gap in (start..start + values.len()).filter(|&bar| !x[bar].is_finite()) {
            let end = (gap + bars).min(x.len());
            results[gap.max(done)..end].fill(f64::NAN);
            done = end;
        }
    }
    results
}
