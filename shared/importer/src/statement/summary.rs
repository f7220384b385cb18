//! What a list of holdings says of itself, above and below its rows.

use panqian_domain::amount::Money;
use panqian_domain::text::narrow;

use super::layouts::is_among;
use crate::sheet::Sheet;

pub struct AccountSummary {
    pub cash: Option<Money>,
    /// Of all the holdings.
    pub value: Option<Money>,
    pub rows: Option<usize>,
}

impl AccountSummary {
    pub fn of(sheet: &Sheet) -> Self {
        let is_yuan = |line: &Vec<String>| !line.iter().any(|it| is_among(it, "美元 港币 港元"));
        let lines: Vec<_> = sheet.preamble().map(words).filter(is_yuan).collect();
        let value = find(&lines, "参考市值 总市值 股票市值");
        // The balance still has the money for today's purchases, so it is the second choice.
        let rest = find(&lines, "资产 总资产").zip(value).map(|(assets, held)| assets - held);
        let cash = rest.or_else(|| find(&lines, "余额 资金余额")).filter(|&it| it >= Money::ZERO);
        let rows = sheet.notes().find_map(|(_, note)| {
            narrow(note).strip_prefix("总记录数:")?.trim_end_matches('笔').trim().parse().ok()
        });
        Self { cash, value, rows }
    }

    pub fn says_nothing_is_held(&self) -> bool {
        self.value.map_or(self.rows == Some(0), Money::is_zero)
    }
}

fn words(cells: Vec<&str>) -> Vec<String> {
    let line = narrow(&cells.join(" "));
    line.split([':', ' ']).filter(|word| !word.is_empty()).map(str::to_owned).collect()
}

/// From `余额:5200.00` on one line, or from a small table of two.
fn find(lines: &[Vec<String>], names: &str) -> Option<Money> {
    lines.iter().enumerate().find_map(|(number, line)| {
        let at = line.iter().position(|word| is_among(word, names))?;
        let below = lines.get(number + 1).and_then(|next| next.get(at));
        line.get(at + 1).into_iter().chain(below).find_map(|word| word.parse().ok())
    })
}
