//! Runs a formula over columns, and keeps each result for the next formula that needs it.

use std::collections::BTreeMap;
use std::marker::PhantomData;
use std::sync::Arc;

use panqian_domain::refusal::Result;

use super::columns::{BarColumn, Columns};
use super::graph::Op;
use super::windows::{self, WindowLength};
use super::{Formula, FormulaError};
use crate::signal::{self, Window};

const PERIOD_MAX: usize = 1000;
/// Values this close, for their size, are equal: float noise must not break a tie or fake a cross.
const TIE: f64 = 1e-11;

// In this order, AND is the lesser of two truths and OR the greater.
const NO: u8 = 0;
const UNDEFINED: u8 = 1;
const YES: u8 = 2;

/// Whether a condition holds, bar by bar.
#[derive(Clone, Debug)]
pub struct Truths(Arc<Vec<u8>>);

impl Truths {
    #[inline]
    pub fn holds(&self, bar: usize) -> bool {
        self.0[bar] == YES
    }

    /// The first bar from `from` on at which it holds.
    #[inline]
    pub fn next(&self, from: usize) -> Option<usize> {
        let (words, rest) = self.0.get(from..)?.as_chunks::<16>();
        for (index, word) in words.iter().enumerate() {
            let hits = u128::from_le_bytes(*word) & u128::from_le_bytes([YES; 16]);
            if hits != 0 {
                return Some(from + index * 16 + hits.trailing_zeros() as usize / 8);
            }
        }
        rest.iter().position(|&truth| truth == YES).map(|index| from + words.len() * 16 + index)
    }
}

impl FromIterator<bool> for Truths {
    fn from_iter<I: IntoIterator<Item = bool>>(truths: I) -> Self {
        Self(Arc::new(truths.into_iter().map(|holds| u8::from(holds) * YES).collect()))
    }
}

#[derive(Clone, Debug)]
enum Value {
    Constant(f64),
    Numbers(BarColumn),
    Truths(Arc<Vec<u8>>),
}

/// A constant by its bits, or a column by its address. No address is reused while it is in a key:
/// the evaluator holds every column but the instruments' own, and those outlive it.
type Identity = (bool, u64);

impl Value {
    fn identity(&self) -> Identity {
        match self {
            Self::Constant(value) => (false, value.to_bits()),
            Self::Numbers(column) => (true, Arc::as_ptr(column).addr() as u64),
            Self::Truths(column) => (true, Arc::as_ptr(column).addr() as u64),
        }
    }

    fn numbers(&self, bars: usize) -> BarColumn {
        match self {
            Self::Constant(value) => Arc::new(vec![*value; bars]),
            Self::Numbers(column) => column.clone(),
            Self::Truths(column) => Arc::new(column.iter().map(|&truth| number(truth)).collect()),
        }
    }

    fn truths(&self, bars: usize) -> Arc<Vec<u8>> {
        match self {
            Self::Constant(value) => Arc::new(vec![truth(*value); bars]),
            Self::Numbers(column) => Arc::new(column.iter().map(|&value| truth(value)).collect()),
            Self::Truths(column) => column.clone(),
        }
    }

    fn bytes(&self) -> usize {
        let overhead = 200;
        overhead
            + match self {
                Self::Constant(_) => 0,
                Self::Numbers(column) => size_of_val(&column[..]),
                Self::Truths(column) => column.len(),
            }
    }
}

fn number(truth: u8) -> f64 {
    [0.0, f64::NAN, 1.0, f64::NAN][usize::from(truth & 3)]
}

fn truth(value: f64) -> u8 {
    if value.is_nan() { UNDEFINED } else { u8::from(value != 0.0) * YES }
}

#[derive(Default)]
pub struct Evaluator<'a> {
    known: BTreeMap<(Op, [Identity; 3], usize), Value>,
    bytes: usize,
    columns: PhantomData<&'a Columns>,
}

impl<'a> Evaluator<'a> {
    /// The formula's last output at each bar. NaN is "undefined".
    pub fn values(
        &mut self,
        of: &Formula,
        on: &'a Columns,
        parameters: &[f64],
    ) -> Result<BarColumn> {
        Ok(self.run(of, on, parameters)?.numbers(on.bars().len()))
    }

    pub(crate) fn truths(
        &mut self,
        of: &Formula,
        on: &'a Columns,
        parameters: &[f64],
    ) -> Result<Truths> {
        Ok(Truths(self.run(of, on, parameters)?.truths(on.bars().len())))
    }

    /// Forgets everything, if it holds more than `bytes`.
    pub fn keep_within(&mut self, bytes: usize) {
        if self.bytes > bytes {
            *self = Self::default();
        }
    }

    fn run(&mut self, formula: &Formula, columns: &Columns, parameters: &[f64]) -> Result<Value> {
        let bars = columns.bars().len();
        let mut values: Vec<Value> = Vec::with_capacity(formula.graph.nodes().len());
        for node in formula.graph.nodes() {
            values.push(match node.op {
                Op::Number(bits) => Value::Constant(f64::from_bits(bits)),
                Op::Parameter(index) => Value::Constant(parameters[index]),
                Op::Field(field) => {
                    columns.column(field).cloned().map_or(Value::Constant(1.0), Value::Numbers)
                }
                op => {
                    let operand = |index| node.operands.get(index).map(|&id| &values[id]);
                    let operands = [0, 1, 2].map(|at| operand(at).unwrap_or(&Value::Constant(0.0)));
                    self.recall_or_compute(op, operands, bars).map_err(|why| {
                        FormulaError { at: node.at, why }.shown(formula.role.title(), &formula.text)
                    })?
                }
            });
        }
        Ok(values.swap_remove(formula.result))
    }

    fn recall_or_compute(
        &mut self,
        op: Op,
        operands: [&Value; 3],
        bars: usize,
    ) -> Result<Value, String> {
        let key = (op, operands.map(Value::identity), bars);
        if let Some(known) = self.known.get(&key) {
            return Ok(known.clone());
        }
        let value = compute(op, operands, bars)?;
        self.bytes += value.bytes();
        self.known.insert(key, value.clone());
        Ok(value)
    }
}

fn compute(op: Op, [x, y, z]: [&Value; 3], bars: usize) -> Result<Value, String> {
    use Value::Constant;
    let numbers = |column| Value::Numbers(Arc::new(column));
    let truths = |column| Value::Truths(Arc::new(column));
    let over = |run: fn(&[f64], WindowLength) -> Vec<f64>, least| {
        let spans = y.numbers(if matches!(y, Constant(_)) { 0 } else { bars });
        let span = match y {
            Constant(_) => WindowLength::Fixed(period(y, least)?),
            _ => WindowLength::Each(&spans),
        };
        Ok::<_, String>(numbers(run(&x.numbers(bars), span)))
    };
    let over_fixed = |run: fn(&[f64], usize) -> Vec<f64>, least| {
        Ok::<_, String>(numbers(run(&x.numbers(bars), period(y, least)?)))
    };
    let finite = |value: f64| if value.is_finite() { value } else { f64::NAN };
    Ok(match (op, x, y) {
        (Op::Multiply | Op::Power, _, Constant(1.0)) => x.clone(),
        (Op::Add, ..) => arithmetic(x, y, bars, |a, b| a + b),
        (Op::Subtract, ..) => {
            arithmetic(x, y, bars, |a, b| if (a - b).abs() <= slack(a) { 0.0 } else { a - b })
        }
        (Op::Multiply, ..) => arithmetic(x, y, bars, |a, b| a * b),
        (Op::Divide, ..) => arithmetic(x, y, bars, |a, b| if b == 0.0 { f64::NAN } else { a / b }),
        (Op::Max, ..) => arithmetic(x, y, bars, |a, b| if a > b || a.is_nan() { a } else { b }),
        (Op::Min, ..) => arithmetic(x, y, bars, |a, b| if a < b || a.is_nan() { a } else { b }),
        (Op::Power, ..) => {
            arithmetic(x, y, bars, |a, b| if (a + b).is_nan() { a + b } else { finite(a.powf(b)) })
        }
        (Op::Remainder, ..) => arithmetic(x, y, bars, |a, b| a % b),
        (Op::Abs, ..) => arithmetic(x, y, bars, |a, _| a.abs()),
        (Op::Ln, ..) => arithmetic(x, y, bars, |a, _| finite(a.ln())),
        (Op::Floor, ..) => arithmetic(x, y, bars, |a, _| (a + slack(a)).floor()),
        (Op::Round, ..) => arithmetic(x, y, bars, |a, _| (a + a * TIE).round()),
        (Op::Above, ..) => truths(pairs(x, y, bars, |a, b| {
            UNDEFINED + u8::from(a - b > slack(a)) - u8::from(a - b <= slack(a))
        })),
        (Op::And, ..) => truths(zip(&x.truths(bars), &y.truths(bars), u8::min)),
        (Op::Or, ..) => truths(zip(&x.truths(bars), &y.truths(bars), u8::max)),
        (Op::Not, ..) => truths(x.truths(bars).iter().map(|truth| YES - truth).collect()),
        (Op::Rises, ..) => {
            let (now, mut rises) = (x.truths(bars), Vec::with_capacity(bars));
            // Undefined at either bar is no cross, and is known not to be one.
            let rise = |(&before, &now): (&u8, &u8)| u8::from((before == NO) & (now == YES)) * YES;
            rises.extend(now.first().map(|_| NO));
            rises.extend(now.iter().zip(now.get(1..).unwrap_or_default()).map(rise));
            truths(rises)
        }
        (Op::If, ..) => {
            let (test, then, otherwise) = (x.truths(bars), y.numbers(bars), z.numbers(bars));
            let chosen = |bar: usize| [otherwise[bar], f64::NAN, then[bar]][usize::from(test[bar])];
            numbers((0..bars).map(chosen).collect())
        }
        (Op::Ref, _, Constant(back)) if *back < 0.0 => {
            return Err("REF 的周期为负，会用到未来的数据".to_owned());
        }
        (Op::Ref, ..) => over(windows::earlier, 0)?,
        (Op::Sum, ..) => over(windows::sum, 0)?,
        (Op::Mean, ..) => over(windows::mean, 1)?,
        (Op::Highest, ..) => over(windows::highest, 0)?,
        (Op::Lowest, ..) => over(windows::lowest, 0)?,
        (Op::BarsSinceHighest, ..) => over(windows::bars_since_highest, 0)?,
        (Op::WeightedMean, ..) => over_fixed(windows::weighted_mean, 1)?,
        (Op::Deviation, ..) => over_fixed(windows::deviation, 1)?,
        (Op::MeanDeviation, ..) => over_fixed(windows::mean_deviation, 1)?,
        (Op::Filter, ..) => over_fixed(windows::filter, 0)?,
        (Op::Smooth, _, Constant(weight)) if !(*weight > 0.0 && *weight <= 1.0) => {
            return Err("平滑的周期应不小于 1，权重应大于 0 且不大于 1".to_owned());
        }
        (Op::Smooth, ..) => numbers(windows::smooth(&x.numbers(bars), &y.numbers(bars))),
        (Op::BarsLast, ..) => numbers(windows::bars_last(&x.numbers(bars))),
        (Op::BarsLastCount, ..) => numbers(windows::bars_last_count(&x.numbers(bars))),
        (Op::BarsCount, ..) => numbers(windows::bars_count(&x.numbers(bars))),
        (Op::Score, ..) => {
            let window = Window::ALL.into_iter().find(|window| period(y, 1) == Ok(window.days()));
            let (closes, window) = (x.numbers(bars), window.ok_or("SCORE 的窗口应为 1、5 或 20")?);
            let scores = signal::scores(&closes, window);
            numbers(scores.map(|score| score.map_or(f64::NAN, f64::from)).collect())
        }
        (Op::Number(_) | Op::Parameter(_) | Op::Field(_), ..) => unreachable!("it has no operands"),
    })
}

fn slack(value: f64) -> f64 {
    value.abs() * TIE
}

fn period(value: &Value, least: usize) -> Result<usize, String> {
    match *value {
        Value::Constant(bars)
            if bars.fract() == 0.0 && (least as f64..=PERIOD_MAX as f64).contains(&bars) =>
        {
            Ok(bars as usize)
        }
        Value::Constant(bars) => {
            Err(format!("周期应为 {least} 至 {PERIOD_MAX} 的整数，这里是 {bars}"))
        }
        _ => Err("这个函数的周期应为常数".to_owned()),
    }
}

fn arithmetic(x: &Value, y: &Value, bars: usize, with: impl Fn(f64, f64) -> f64) -> Value {
    match (x, y) {
        (&Value::Constant(a), &Value::Constant(b)) => Value::Constant(with(a, b)),
        _ => Value::Numbers(Arc::new(pairs(x, y, bars, with))),
    }
}

fn pairs<T>(x: &Value, y: &Value, bars: usize, with: impl Fn(f64, f64) -> T) -> Vec<T> {
    match (x, y) {
        (_, &Value::Constant(b)) => x.numbers(bars).iter().map(|&a| with(a, b)).collect(),
        (&Value::Constant(a), _) => y.numbers(bars).iter().map(|&b| with(a, b)).collect(),
        _ => zip(&x.numbers(bars), &y.numbers(bars), with),
    }
}

fn zip<S: Copy, T>(left: &[S], right: &[S], with: impl Fn(S, S) -> T) -> Vec<T> {
    left.iter().zip(right).map(|(&a, &b)| with(a, b)).collect()
}
