//! A formula as operations in the order in which they run, each of them once.
//!
//! A rule has to see prices as they stood on its own day: adjusted for the dividends before it,
//! and for none after. Adjusting afresh at each ex-date would repeat all the work. So each node
//! knows its power of price (1 for `MA(C,5)`, 0 for `C/O` or `100`), and where two powers meet, as
//! in `C>100`, the lower is scaled up by that day's adjustment factor.

use super::columns::Field;
use super::{FormulaError, fault};

const NODES_MAX: usize = 1000;

pub type Id = usize;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Op {
    /// The bits of an `f64`.
    Number(u64),
    Parameter(usize),
    Field(Field),
    Add,
    Subtract,
    Multiply,
    Divide,
    Max,
    Min,
    Power,
    Remainder,
    Abs,
    Ln,
    Floor,
    Round,
    Above,
    And,
    Or,
    Not,
    If,
    /// True where the operand is true and was false one bar before.
    Rises,
    Ref,
    Sum,
    Mean,
    Highest,
    Lowest,
    BarsSinceHighest,
    Smooth,
    WeightedMean,
    Deviation,
    MeanDeviation,
    BarsLast,
    BarsLastCount,
    BarsCount,
    Filter,
    Score,
}

#[derive(Clone, Debug)]
pub struct Node {
    pub op: Op,
    pub operands: Vec<Id>,
    /// The character that an error points at.
    pub at: usize,
    /// `None` for zero, which fits any power.
    power: Option<f64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Nature {
    Constant,
    /// Zero on some days by design, such as `C>O` or `IF(C>O,L,0)`.
    Condition,
    /// It serves as a condition, and as a line beside one.
    Count,
    /// A line on a chart, such as an average.
    Figure,
}

#[derive(Clone, Debug, Default)]
pub struct Graph(Vec<Node>);

impl Graph {
    pub fn nodes(&self) -> &[Node] {
        &self.0
    }

    pub fn number(&mut self, value: f64, at: usize) -> Result<Id, FormulaError> {
        self.push(Op::Number(value.to_bits()), Vec::new(), at, (value != 0.0).then_some(0.0))
    }

    pub fn apply(&mut self, op: Op, operands: &[Id], at: usize) -> Result<Id, FormulaError> {
        use Op::*;
        let mut operands = operands.to_vec();
        let power = |index: usize| self.0[operands[index]].power;
        let exponent = operands.get(1).and_then(|&id| match self.0[id].op {
            Number(bits) => Some(f64::from_bits(bits)),
            _ => None,
        });
        let power = match op {
            Field(self::Field::Volume | self::Field::Amount | self::Field::Factor) => Some(0.0),
            Field(_) => Some(1.0),
            Add | Subtract | Max | Min => self.align(&mut operands, at)?,
            If => self.align(&mut operands[1..], at)?,
            Above => self.align(&mut operands, at).map(|_| Some(0.0))?,
            Multiply => power(0).zip(power(1)).map(|(left, right)| left + right),
            Divide => power(0).map(|above| above - power(1).unwrap_or(0.0)),
            Power if exponent.is_some() => power(0).zip(exponent).map(|(base, by)| base * by),
            Power if self.is_log_of_price(operands[1]) => {
                return fault(
                    at,
                    "价格取了对数之后不能再用 EXP 还原，请改为两边都取 LN，或对比值取 LN",
                );
            }
            Power | Remainder | Floor | Round => {
                for operand in &mut operands {
                    *operand = self.unadjusted(*operand, at)?;
                }
                Some(0.0)
            }
            Abs => power(0),
            Ref | Sum | Mean | Highest | Lowest | Smooth | WeightedMean | Deviation
            | MeanDeviation => {
                operands[1] = self.unadjusted(operands[1], at)?;
                self.0[operands[0]].power
            }
            Number(_) | Parameter(_) | Ln | And | Or | Not | Rises | BarsSinceHighest
            | BarsLast | BarsLastCount | BarsCount | Filter | Score => Some(0.0),
        };
        self.push(op, operands, at, power)
    }

    /// Rounded in the prices of its own day, and then a price like any other.
    pub fn rounded_to(&mut self, value: Id, places: Id, at: usize) -> Result<Id, FormulaError> {
        let ten = self.number(10.0, at)?;
        let scale = self.apply(Op::Power, &[ten, places], at)?;
        let scaled = self.apply(Op::Multiply, &[value, scale], at)?;
        let whole = self.apply(Op::Round, &[scaled], at)?;
        let rounded = self.apply(Op::Divide, &[whole, scale], at)?;
        self.raised_to(self.0[value].power.unwrap_or(0.0), rounded, at)
    }

    pub fn nature(&self, id: Id) -> Nature {
        use Op::*;
        self.derive(id, |node, of: &[Nature]| {
            let most = |of: &[Nature]| of.iter().copied().max().unwrap_or(Nature::Constant);
            match node.op {
                Above | And | Or | Not | Rises | Filter | BarsLastCount => Nature::Condition,
                Field(_) | BarsLast | BarsCount | BarsSinceHighest | Score => Nature::Figure,
                If if node.operands[1..].iter().any(|&it| self.0[it].op == Number(0)) => {
                    Nature::Condition
                }
                If => most(&of[1..]).max(Nature::Condition),
                Multiply if of.contains(&Nature::Condition) => Nature::Condition,
                Sum if of[0] == Nature::Condition => Nature::Count,
                Divide if of.contains(&Nature::Count) => Nature::Figure,
                Ref | Sum | Highest | Lowest => of[0],
                _ => most(of),
            }
        })
    }

    pub fn reads(&self, id: Id, other: Id) -> bool {
        self.derive(id, |node, of: &[bool]| {
            std::ptr::eq(node, &self.0[other]) || of.contains(&true)
        })
    }

    /// Its level then depends on every earlier dividend, unless another such is taken from it.
    fn is_log_of_price(&self, id: Id) -> bool {
        use Op::*;
        let logs = self.derive(id, |node, of: &[f64]| match node.op {
            Ln => self.0[node.operands[0]].power.unwrap_or(0.0),
            Add => of[0] + of[1],
            Subtract => of[0] - of[1],
            Ref | Mean | Smooth | WeightedMean | Highest | Lowest => of[0],
            Above | Deviation => 0.0,
            _ if of.iter().all(|&logs| logs == 0.0) => 0.0,
            _ => f64::NAN,
        });
        logs != 0.0
    }

    /// A property of a node, which `rule` gives from those of its operands.
    fn derive<T: Copy>(&self, id: Id, rule: impl Fn(&Node, &[T]) -> T) -> T {
        let mut known = Vec::<T>::with_capacity(id + 1);
        for node in &self.0[..=id] {
            known.push(rule(node, &Vec::from_iter(node.operands.iter().map(|&it| known[it]))));
        }
        known[id]
    }

    /// In the prices of each bar's own day.
    pub fn unadjusted(&mut self, id: Id, at: usize) -> Result<Id, FormulaError> {
        self.raised_to(0.0, id, at)
    }

    fn align(&mut self, operands: &mut [Id], at: usize) -> Result<Option<f64>, FormulaError> {
        let highest = operands.iter().filter_map(|&id| self.0[id].power).reduce(f64::max);
        for id in operands {
            *id = self.raised_to(highest.unwrap_or(0.0), *id, at)?;
        }
        Ok(highest)
    }

    fn raised_to(&mut self, power: f64, id: Id, at: usize) -> Result<Id, FormulaError> {
        let Some(own) = self.0[id].power.filter(|&own| own != power) else { return Ok(id) };
        let factor = self.apply(Op::Field(Field::Factor), &[], at)?;
        let exponent = self.number(power - own, at)?;
        let scale = self.apply(Op::Power, &[factor, exponent], at)?;
        self.push(Op::Multiply, vec![id, scale], at, Some(power))
    }

    fn push(
        &mut self,
        op: Op,
        operands: Vec<Id>,
        at: usize,
        power: Option<f64>,
    ) -> Result<Id, FormulaError> {
        match self.0.iter().position(|node| node.op == op && node.operands == operands) {
            Some(same) => Ok(same),
            None if self.0.len() == NODES_MAX => {
                fault(at, format!("规则太复杂，展开后不能超过 {NODES_MAX} 步运算"))
            }
            None => {
                self.0.push(Node { op, operands, at, power });
                Ok(self.0.len() - 1)
            }
        }
    }
}
