//! The 通达信 formula subset in which rules are written. `docs/backtests.md` lists it.
//!
//! A formula compiles to a list of operations on whole columns. None of them reads a later bar.

mod columns;
mod evaluate;
mod graph;
mod library;
mod parser;
mod tokens;
mod windows;

use panqian_domain::refusal::{Code, Refusal, Result};
use panqian_domain::text::one_line;

pub use self::columns::Columns;
pub use self::evaluate::Evaluator;
pub(crate) use self::evaluate::Truths;
use self::graph::{Graph, Id};

const CHARS_MAX: usize = 4000;
/// How much of the rule an error quotes on each side of the place.
const EXCERPT_CHARS: usize = 24;

#[derive(Clone, Debug)]
pub struct Formula {
    role: FormulaRole,
    text: String,
    graph: Graph,
    result: Id,
    skips_drawing: bool,
}

/// What a formula is read for.
#[derive(Clone, Copy, Debug)]
pub enum FormulaRole {
    /// Any figure, to look at.
    Line,
    Entry,
    Exit,
}

impl FormulaRole {
    fn title(self) -> &'static str {
        match self {
            Self::Line => "公式",
            Self::Entry => "买入规则",
            Self::Exit => "卖出规则",
        }
    }

    /// What an expert system of 通达信 calls this condition.
    fn output(self) -> Option<&'static str> {
        match self {
            Self::Line => None,
            Self::Entry => Some("ENTERLONG"),
            Self::Exit => Some("EXITLONG"),
        }
    }
}

/// What is wrong, and at which character.
#[derive(Debug)]
struct FormulaError {
    at: usize,
    why: String,
}

fn fault<T>(at: usize, why: impl Into<String>) -> Result<T, FormulaError> {
    Err(FormulaError { at, why: why.into() })
}

impl Formula {
    /// `parameters` are names whose values are given later.
    pub fn parse(role: FormulaRole, text: &str, parameters: &[String]) -> Result<Self> {
        let title = role.title();
        if text.chars().nth(CHARS_MAX).is_some() {
            return Err(Code::BadRule.because(format!("{title}不能超过 {CHARS_MAX} 个字符")));
        }
        let parsed =
            parser::parse(role, text, parameters).map_err(|fault| fault.shown(title, text))?;
        let parser::Parsed { graph, result, skips_drawing } = parsed;
        Ok(Self { role, text: text.to_owned(), graph, result, skips_drawing })
    }

    pub fn uses_parameter(&self, index: usize) -> bool {
        self.graph.nodes().iter().any(|node| node.op == graph::Op::Parameter(index))
    }

    /// Whether it has styling or drawing calls, which have no effect here.
    pub fn skips_drawing(&self) -> bool {
        self.skips_drawing
    }

    /// Refuses parameter values with which it could not run, such as a negative period.
    pub fn check(&self, parameters: &[f64]) -> Result<()> {
        Evaluator::default().values(self, &Columns::default(), parameters).map(drop)
    }
}

/// A parameter's name as a formula spells it. `None` if it is no name, or the name of a price.
pub fn parameter_name(typed: &str) -> Option<String> {
    match &tokens::read(typed).ok()?[..] {
        [(tokens::FormulaToken::Name(name), _), _end] if columns::Field::named(name).is_none() => {
            Some(name.clone())
        }
        _ => None,
    }
}

impl FormulaError {
    fn shown(self, title: &str, text: &str) -> Refusal {
        let Self { at, why } = self;
        let start = at.saturating_sub(EXCERPT_CHARS);
        let part = |skip, take| one_line(&text.chars().skip(skip).take(take).collect::<String>());
        let (before, after) = (part(start, at - start), part(at, EXCERPT_CHARS));
        Code::BadRule
            .because(format!("{title}第 {} 个字符处：{why}。位置：{before}▶{after}", at + 1))
    }
}

#[cfg(test)]
mod tests;
