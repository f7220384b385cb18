//! From tokens to a [`Graph`], by recursive descent.

use super::columns::Field;
use super::graph::{Graph, Id, Nature, Op};
use super::library::{self, Function};
use super::tokens::{self, FormulaToken};
use super::{FormulaError, FormulaRole, fault};

const NESTING_MAX: usize = 40;
const COMPARISONS: &[&str] = &[">", "<", ">=", "<=", "=", "<>"];
/// From the loosest to the tightest.
const LEVELS: [&[&str]; 5] = [&["OR"], &["AND"], COMPARISONS, &["+", "-"], &["*", "/"]];

pub struct Parsed {
    pub graph: Graph,
    pub result: Id,
    pub skips_drawing: bool,
}

pub fn parse(role: FormulaRole, text: &str, parameters: &[String]) -> Result<Parsed, FormulaError> {
    let (tokens, mut graph) = (tokens::read(text)?, Graph::default());
    let mut parser = Parser {
        rest: &tokens,
        graph: &mut graph,
        parameters,
        names: Vec::new(),
        mentioned: Vec::new(),
        called_at: None,
        nesting: 0,
    };
    let (outputs, skips_drawing) = parser.statements()?;
    let (chosen, end) = (parser.choose(role, &outputs)?, parser.at());
    let result = graph.unadjusted(chosen, end)?;
    Ok(Parsed { graph, result, skips_drawing })
}

/// A statement that a chart would show.
struct Output<'a> {
    /// Empty if it has none.
    name: &'a str,
    value: Id,
    at: usize,
}

struct Parser<'a> {
    /// Never empty: [`FormulaToken::End`] is not taken.
    rest: &'a [(FormulaToken, usize)],
    graph: &'a mut Graph,
    parameters: &'a [String],
    names: Vec<(&'a str, Id)>,
    /// Those of them that an expression has used.
    mentioned: Vec<&'a str>,
    /// Inside a library function, where the user's text called it.
    called_at: Option<usize>,
    nesting: usize,
}

impl<'a> Parser<'a> {
    /// The outputs, and whether any drawing was skipped.
    fn statements(&mut self) -> Result<(Vec<Output<'a>>, bool), FormulaError> {
        let (mut outputs, mut skipped) = (Vec::new(), false);
        loop {
            match self.rest {
                [(FormulaToken::End, _), ..] => break,
                [(FormulaToken::Sign(";"), _), ..] => self.skip(1),
                [(FormulaToken::Name(name), _), (FormulaToken::Sign("("), _), ..]
                    if library::is_drawing(name) =>
                {
                    let ends = |(token, _): &_| {
                        matches!(token, FormulaToken::Sign(";") | FormulaToken::End)
                    };
                    self.skip(self.rest.iter().position(ends).unwrap_or_default());
                    skipped = true;
                }
                _ => {
                    outputs.extend(self.statement()?);
                    skipped |= self.styles()?;
                }
            }
        }
        Ok((outputs, skipped))
    }

    /// A formula that was written for a chart has lines and conditions in any order, so the last is
    /// taken only where nothing else could be meant.
    fn choose(&self, role: FormulaRole, outputs: &[Output]) -> Result<Id, FormulaError> {
        let Some(last) = outputs.last() else {
            return fault(self.at(), "缺少条件：最后应有一句不带 := 的语句，如 C>MA(C,20)");
        };
        let Some(name) = role.output() else { return Ok(last.value) };
        let named = outputs.iter().rfind(|output| output.name == name);
        let chosen = named.unwrap_or(last);
        let is_rival = |other: &&Output| {
            let is_used =
                self.mentioned.contains(&other.name) && self.graph.reads(chosen.value, other.value);
            other.value != chosen.value
                && self.graph.nature(other.value) == Nature::Condition
                && !is_used
        };
        match outputs.iter().find(is_rival).filter(|_| named.is_none()) {
            _ if self.graph.nature(chosen.value) == Nature::Figure => {
                fault(chosen.at, "这是一个数值，不是条件。请在最后写出条件，如 C>MA(C,20)")
            }
            Some(rival) => fault(
                rival.at,
                format!("公式输出了不止一个条件。请只留一个，或把要用的命名为 {name}"),
            ),
            None => Ok(chosen.value),
        }
    }

    /// `None` for one that only names a value.
    fn statement(&mut self) -> Result<Option<Output<'a>>, FormulaError> {
        let [(FormulaToken::Name(name), at), (FormulaToken::Sign(sign @ (":=" | ":")), _), ..] =
            self.rest
        else {
            let at = self.at();
            return Ok(Some(Output { name: "", value: self.expression()?, at }));
        };
        if Field::named(name).is_some() || self.parameters.contains(name) {
            return fault(*at, format!("{name} 已是行情或参数的名字，不能再赋值"));
        }
        self.skip(2);
        let value = self.expression()?;
        self.names.push((name, value));
        Ok((*sign == ":").then_some(Output { name, value, at: *at }))
    }

    /// Reads to the end of a statement, and says whether it had any styling.
    fn styles(&mut self) -> Result<bool, FormulaError> {
        let before = self.rest.len();
        while let [(FormulaToken::Sign(","), _), (FormulaToken::Name(style), _), ..] = self.rest
            && library::is_style(style)
        {
            self.skip(2);
        }
        match self.rest[0].0 {
            FormulaToken::Sign(";") | FormulaToken::End => Ok(self.rest.len() < before),
            FormulaToken::Sign(")") => fault(self.at(), "多了一个右括号"),
            _ => fault(self.at(), "这里应是运算符、AND、OR 或分号"),
        }
    }

    fn expression(&mut self) -> Result<Id, FormulaError> {
        self.level(0)
    }

    fn level(&mut self, level: usize) -> Result<Id, FormulaError> {
        let Some(&signs) = LEVELS.get(level) else { return self.operand() };
        let (mut left, mut is_chained) = (self.level(level + 1)?, false);
        while let (FormulaToken::Sign(sign), at) = (&self.rest[0].0, self.at())
            && signs.contains(sign)
        {
            // 通达信 takes it, compares a truth with 70, and finds 30<X<70 always true.
            if is_chained && signs == COMPARISONS {
                return fault(at, "比较不能连写，请写成 A<B AND B<C");
            }
            self.skip(1);
            let right = self.level(level + 1)?;
            (left, is_chained) = (self.binary(sign, left, right, at)?, true);
        }
        Ok(left)
    }

    fn binary(&mut self, sign: &str, left: Id, right: Id, at: usize) -> Result<Id, FormulaError> {
        let opposite = |parser: &mut Self, sign| {
            let opposite = parser.binary(sign, left, right, at)?;
            parser.graph.apply(Op::Not, &[opposite], at)
        };
        let (op, operands) = match sign {
            "<=" => return opposite(self, ">"),
            ">=" => return opposite(self, "<"),
            "=" => return opposite(self, "<>"),
            "<>" => {
                (Op::Or, [self.binary(">", left, right, at)?, self.binary("<", left, right, at)?])
            }
            "<" => (Op::Above, [right, left]),
            ">" => (Op::Above, [left, right]),
            "OR" => (Op::Or, [left, right]),
            "AND" => (Op::And, [left, right]),
            "+" => (Op::Add, [left, right]),
            "-" => (Op::Subtract, [left, right]),
            "*" => (Op::Multiply, [left, right]),
            _ => (Op::Divide, [left, right]),
        };
        self.graph.apply(op, &operands, at)
    }

    fn operand(&mut self) -> Result<Id, FormulaError> {
        let (token, at) = (&self.rest[0].0, self.at());
        if self.nesting == NESTING_MAX {
            return fault(at, format!("嵌套不能超过 {NESTING_MAX} 层"));
        }
        if *token == FormulaToken::End {
            return fault(at, "规则没有写完");
        }
        self.skip(1);
        self.nesting += 1;
        let value = match token {
            FormulaToken::Number(value) => self.graph.number(*value, at),
            FormulaToken::Name(name) => self.named(name, at),
            FormulaToken::Sign("(") => {
                self.expression().and_then(|inner| self.close().map(|()| inner))
            }
            FormulaToken::Sign("+") => self.operand(),
            FormulaToken::Sign("-") => {
                let operands = [self.graph.number(0.0, at)?, self.operand()?];
                self.graph.apply(Op::Subtract, &operands, at)
            }
            _ => fault(at, "这里应是数字、行情或函数"),
        };
        self.nesting -= 1;
        value
    }

    fn named(&mut self, name: &str, at: usize) -> Result<Id, FormulaError> {
        let is_call = self.takes("(");
        if !is_call {
            if let Some(&(known, value)) = self.names.iter().rfind(|(known, _)| *known == name) {
                self.mentioned.push(known);
                return Ok(value);
            }
            let parameter = self.parameters.iter().position(|known| known == name);
            if let Some(op) = parameter.map(Op::Parameter).or(Field::named(name).map(Op::Field)) {
                return self.graph.apply(op, &[], at);
            }
        }
        if let Some(why) = library::objection(name) {
            return fault(at, why);
        }
        let mut arguments = Vec::new();
        if is_call && !self.takes(")") {
            while arguments.is_empty() || self.takes(",") {
                arguments.push(self.expression()?);
            }
            self.close()?;
        }
        let function =
            library::find(name, arguments.len()).map_err(|why| FormulaError { at, why })?;
        self.call(function, arguments, at)
    }

    fn call(
        &mut self,
        function: Function,
        arguments: Vec<Id>,
        at: usize,
    ) -> Result<Id, FormulaError> {
        match function {
            Function::Op(op) => self.graph.apply(op, &arguments, at),
            Function::Cross => {
                let above = self.graph.apply(Op::Above, &arguments, at)?;
                self.graph.apply(Op::Rises, &[above], at)
            }
            Function::RoundTo => self.graph.rounded_to(arguments[0], arguments[1], at),
            Function::Score => {
                let closes = self.graph.apply(Op::Field(Field::Close), &[], at)?;
                self.graph.apply(Op::Score, &[closes, arguments[0]], at)
            }
            Function::Written(written) => Parser {
                rest: &written.body,
                graph: self.graph,
                parameters: &[],
                names: written.parameters.iter().copied().zip(arguments).collect(),
                mentioned: Vec::new(),
                called_at: Some(at),
                nesting: 0,
            }
            .expression(),
        }
    }

    fn close(&mut self) -> Result<(), FormulaError> {
        if self.takes(")") { Ok(()) } else { fault(self.at(), "这里应是右括号") }
    }

    fn takes(&mut self, sign: &'static str) -> bool {
        let is_next = self.rest[0].0 == FormulaToken::Sign(sign);
        self.skip(is_next.into());
        is_next
    }

    fn skip(&mut self, count: usize) {
        self.rest = &self.rest[count..];
    }

    fn at(&self) -> usize {
        self.called_at.unwrap_or(self.rest[0].1)
    }
}
