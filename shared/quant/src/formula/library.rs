//! The functions. A few are operations, and `library.tdx` writes the rest in terms of those.

use std::sync::LazyLock;

use panqian_domain::text::echo;

use super::graph::Op;
use super::tokens::{self, FormulaToken};

const FUTURE: [&str; 14] = [
    "ZIG",
    "ZIGA",
    "PEAK",
    "PEAKBARS",
    "TROUGH",
    "TROUGHBARS",
    "BACKSET",
    "REFX",
    "REFXV",
    "BARSNEXT",
    "XMA",
    "CONST",
    "CURRBARSCOUNT",
    "ISLASTBAR",
];
const LACKING: [&str; 7] = ["FINANCE", "DYNAINFO", "WINNER", "COST", "CAPITAL", "HSL", "NAMELIKE"];

#[derive(Clone, Copy)]
pub enum Function {
    Op(Op),
    Cross,
    RoundTo,
    Score,
    Written(&'static Written),
}

pub struct Written {
    name: &'static str,
    pub parameters: Vec<&'static str>,
    pub body: Vec<(FormulaToken, usize)>,
}

const BUILT_IN: [(&str, usize, Function); 27] = {
    use Op::*;
    [
        ("MA", 2, Function::Op(Mean)),
        ("CROSS", 2, Function::Cross),
        ("REF", 2, Function::Op(Ref)),
        ("SUM", 2, Function::Op(Sum)),
        ("HHV", 2, Function::Op(Highest)),
        ("LLV", 2, Function::Op(Lowest)),
        ("HHVBARS", 2, Function::Op(BarsSinceHighest)),
        ("DMA", 2, Function::Op(Smooth)),
        ("WMA", 2, Function::Op(WeightedMean)),
        ("STDP", 2, Function::Op(Deviation)),
        ("AVEDEV", 2, Function::Op(MeanDeviation)),
        ("BARSLAST", 1, Function::Op(BarsLast)),
        ("BARSLASTCOUNT", 1, Function::Op(BarsLastCount)),
        ("BARSCOUNT", 1, Function::Op(BarsCount)),
        ("FILTER", 2, Function::Op(Filter)),
        ("IF", 3, Function::Op(If)),
        ("NOT", 1, Function::Op(Not)),
        ("MAX", 2, Function::Op(Max)),
        ("MIN", 2, Function::Op(Min)),
        ("ABS", 1, Function::Op(Abs)),
        ("POW", 2, Function::Op(Power)),
        ("MOD", 2, Function::Op(Remainder)),
        ("LN", 1, Function::Op(Ln)),
        ("FLOOR", 1, Function::Op(Floor)),
        ("ROUND", 1, Function::Op(Round)),
        ("ROUND2", 2, Function::RoundTo),
        ("SCORE", 1, Function::Score),
    ]
};

static WRITTEN: LazyLock<Vec<Written>> = LazyLock::new(|| {
    let read = |line: &'static str| {
        let (name, rest) = line.split_once('(')?;
        let (parameters, body) = rest.split_once(") := ")?;
        let parameters = parameters.split_terminator(',').collect();
        Some(Written { name, parameters, body: tokens::read(body).ok()? })
    };
    let lines = include_str!("library.tdx").lines().filter(|line| !line.is_empty());
    lines.map(|line| read(line).expect("the library is well formed")).collect()
});

/// Each function's name and number of arguments.
pub fn all() -> impl Iterator<Item = (&'static str, usize, Function)> {
    let written = std::iter::once(&WRITTEN).flat_map(|written| written.iter());
    let written = written.map(|of| (of.name, of.parameters.len(), Function::Written(of)));
    BUILT_IN.into_iter().chain(written)
}

/// The error says why `name` cannot be called with so many arguments.
pub fn find(name: &str, arguments: usize) -> Result<Function, String> {
    if let Some((.., function)) = all().find(|found| (found.0, found.1) == (name, arguments)) {
        return Ok(function);
    }
    let counts: Vec<_> = all().filter(|of| of.0 == name).map(|of| of.1.to_string()).collect();
    let family = format!("{}.", name.split('.').next().unwrap_or(name));
    let mut lines: Vec<_> = all().filter(|of| of.1 == 0).map(|of| of.0).collect();
    lines.retain(|line| line.starts_with(&family));
    let name = echo(name);
    Err(if !counts.is_empty() {
        format!("{name} 需要 {} 个参数，这里有 {arguments} 个", counts.join(" 或 "))
    } else if !lines.is_empty() {
        format!("没有 {name}，可用 {}", lines.join("、"))
    } else if arguments == 0 {
        format!("{name} 没有定义：请先写 {name}:=…; 或给出这个参数的值")
    } else {
        format!("没有函数 {name}")
    })
}

/// Why a function that 通达信 has is refused here.
pub fn objection(name: &str) -> Option<String> {
    let future = || format!("{name} 是未来函数，会用到当时还不知道的数据，回测结果不可信");
    let lacking = || format!("{name} 需要的历史数据（财务、筹码或盘口）这里没有");
    FUTURE.contains(&name).then(future).or_else(|| LACKING.contains(&name).then(lacking))
}

pub fn is_drawing(name: &str) -> bool {
    name.starts_with("DRAW") || ["STICKLINE", "POLYLINE", "PARTLINE", "VERTLINE"].contains(&name)
}

pub fn is_style(name: &str) -> bool {
    let parts = ["COLOR", "LINE", "STICK", "DOT", "NODRAW", "DRAWABOVE", "NOFRAME", "NOTEXT"];
    parts.iter().any(|part| name.contains(part))
}
