//! From what a person typed to one instrument, or to the reason why not.

use std::sync::LazyLock;

use regex_lite::Regex;

use super::names::{Fit, Name};
use super::{Directory, beijing};
use crate::instrument::Instrument;
use crate::refusal::{Code, Refusal, Result, invalid};
use crate::symbol::{Board, InstrumentKind, Symbol, Venue, is_six_digits};
use crate::text::{echo, fold};

const QUERY_CHARS_MAX: usize = 80;
const CANDIDATES_MAX: usize = 10;

/// A code with a name on one side of it, such as `贵州茅台(600519.SH)`.
static CODE_AND_NAME: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"^(.*?)\(?((?:SH|SZ|BJ)?\d{6}(?:\.[A-Z]{2})?)\)?(\D.*)?$").expect("a valid pattern")
});

#[derive(Clone, Debug, PartialEq)]
pub struct Resolved {
    pub instrument: Instrument,
    /// What else the typed code could have meant.
    pub others: Vec<Instrument>,
    /// Whether only the digits say so, where a list that is missing might have said a fund.
    pub is_provisional: bool,
}

impl Resolved {
    /// Says what was chosen, where there was a choice.
    pub fn note(&self) -> Option<String> {
        let Self { instrument, others, is_provisional } = self;
        if *is_provisional {
            let code = instrument.symbol.code();
            return Some(format!(
                "证券名录还不完整，{code} 暂按 {instrument} 处理；场外基金请写成 {code}.OF"
            ));
        }
        let code = others.first()?.symbol;
        Some(format!("{} 按 {instrument} 处理；同代码的还有 {}", code.code(), listing(others)))
    }

    /// Refuses a guess, which is good enough for an answer that names it but not to keep.
    pub fn settled(self) -> Result<Self> {
        if !self.is_provisional {
            return Ok(self);
        }
        let symbol = self.instrument.symbol;
        let code = symbol.code();
        Err(Code::DirectoryUnavailable.because(format!(
            "证券名录还不完整，无法确定 {code} 是哪一只，请写完整代码：场内是 {symbol}，场外基金是 {code}.OF"
        )))
    }
}

pub(super) fn has_code(folded: &str) -> bool {
    Symbol::split(folded).is_some() || CODE_AND_NAME.is_match(folded)
}

impl Directory {
    /// Resolves what no directory could change, so that most calls need not load one.
    pub fn resolve_alone(query: &str) -> Option<Result<Resolved>> {
        let (built_in, folded) = (Self::built_in(), fold(query));
        if is_six_digits(&folded) {
            let first = *Symbol::readings(&folded).first()?;
            let is_known_fund =
                first.kind() == InstrumentKind::ListedFund && built_in.names.contains_key(&first);
            let is_plain = is_known_fund
                || (first.is_stock()
                    && first.venue() != Venue::Beijing
                    && !shares_digits_with_funds(first));
            return is_plain.then(|| built_in.resolve(query));
        }
        let resolved = built_in.resolve(query);
        let is_settled = match &resolved {
            _ if Symbol::split(&folded).is_some() => true,
            Ok(_) => !has_code(&folded),
            Err(refusal) => refusal.code == Code::InvalidArgument,
        };
        is_settled.then_some(resolved)
    }

    pub fn resolve(&self, query: &str) -> Result<Resolved> {
        let folded = fold(query);
        if folded.is_empty() || folded.chars().count() > QUERY_CHARS_MAX {
            return Err(invalid(format!("代码或名称应为 1 至 {QUERY_CHARS_MAX} 个字")));
        }
        if Symbol::split(&folded).is_some() {
            return Ok(self.only(full_code(&folded)?));
        }
        if is_six_digits(&folded) {
            return self.by_code(&folded);
        }
        if folded.bytes().all(|byte| byte.is_ascii_digit()) {
            return Err(invalid(format!("“{}”不是 6 位代码，开头的 0 不能省略", echo(query))));
        }
        match CODE_AND_NAME.captures(&folded) {
            Some(parts) => {
                let name = [1, 3].map(|side| parts.get(side).map_or("", |part| part.as_str()));
                self.by_code_and_name(&parts[2], &name.concat())
            }
            None => self.by_name(query),
        }
    }

    fn only(&self, symbol: Symbol) -> Resolved {
        Resolved { instrument: self.instrument(symbol), others: Vec::new(), is_provisional: false }
    }

    fn by_code(&self, code: &str) -> Result<Resolved> {
        let readings = self.readings(code);
        let (&chosen, others) = readings.split_first().ok_or_else(|| no_such_code(code))?;
        let may_be_fund = others.iter().any(|other| other.kind() == InstrumentKind::OpenFund)
            || (!self.coverage.open_funds && shares_digits_with_funds(chosen));
        let others = others.iter().filter(|&&other| self.listed_twin(other) != Some(chosen));
        Ok(Resolved {
            instrument: self.instrument(chosen),
            others: others.map(|&other| self.instrument(other)).collect(),
            is_provisional: may_be_fund
                && !self.contains(chosen)
                && beijing::renumbered(code).is_none(),
        })
    }

    fn by_code_and_name(&self, code: &str, name: &str) -> Result<Resolved> {
        let readings = match is_six_digits(code) {
            true => self.readings(code),
            false => vec![full_code(code)?],
        };
        let named = self.matches(name);
        let agreed = named.iter().find(|(fit, at)| *fit < Fit::Loose && readings.contains(at));
        let fits_own_name = |&&symbol: &&Symbol| {
            let fit = self.name_of(symbol).fit(&Name::new(name));
            fit.is_some_and(|fit| fit < Fit::Loose)
        };
        if let Some(&symbol) = readings.iter().find(fits_own_name).or(agreed.map(|(_, at)| at)) {
            return Ok(self.only(symbol));
        }
        let by_code = self.instrument(*readings.first().ok_or_else(|| no_such_code(code))?);
        // Without the code's own name, only another instrument's exact name shows a mismatch.
        if by_code.name.is_empty() && named.iter().all(|(fit, _)| *fit > Fit::Unmarked) {
            return Err(self.not_found(name, []));
        }
        let message = format!("代码与名称不符：{code} 是 {by_code}，不是“{}”", echo(name));
        let candidates = readings.into_iter().chain(named.into_iter().map(|(_, symbol)| symbol));
        Err(Refusal { candidates: self.offer(candidates), ..Code::NameMismatch.because(message) })
    }

    fn by_name(&self, name: &str) -> Result<Resolved> {
        let found = self.matches(name);
        let Some(&(fit, first)) = found.first() else { return Err(self.not_found(name, [])) };
        // 中海油 is a part of 中海油服, and what people call 中国海油.
        let typed = Name::new(name);
        let may_be_short = fit == Fit::Part && !self.name_of(first).is_share_class_of(&typed);
        let is_rival = |&&(other, symbol): &&(Fit, Symbol)| {
            other == fit
                || (may_be_short && symbol.is_stock() && self.name_of(symbol).begins_as(&typed))
        };
        let (rivals, others): (Vec<_>, Vec<_>) = found.iter().partition(is_rival);
        let (all, rivals) =
            (rivals.iter().chain(&others).map(|&&(_, symbol)| symbol), rivals.len());
        // In part of a list, the only near match may not be the only one there is.
        let may_choose = fit == Fit::Exact || (self.is_complete() && fit < Fit::Loose);
        match (may_choose, rivals) {
            (false, _) if !self.is_complete() || fit == Fit::Loose => {
                Err(self.not_found(name, all))
            }
            (true, 1) => Ok(self.only(first)),
            _ => {
                let candidates = self.offer(all);
                let message = format!(
                    "“{}”对应 {rivals} 个标的，请用代码指明：{}",
                    echo(name),
                    listing(&candidates)
                );
                Err(Refusal { candidates, ..Code::AmbiguousSymbol.because(message) })
            }
        }
    }

    fn name_of(&self, symbol: Symbol) -> Name {
        Name::new(&self.instrument(symbol).name)
    }

    fn not_found(&self, name: &str, near: impl IntoIterator<Item = Symbol>) -> Refusal {
        let (name, candidates) = (echo(name), self.offer(near));
        let hint = match candidates.as_slice() {
            [] => "请改用代码，如 600519.SH".to_owned(),
            near => format!("请用代码指明，相近的有：{}", listing(near)),
        };
        let refusal = match self.is_complete() {
            true => Code::UnknownSymbol.because(format!("没有找到“{name}”。{hint}")),
            false => Code::DirectoryUnavailable
                .because(format!("证券名录还不完整，暂时无法识别“{name}”。{hint}")),
        };
        Refusal { candidates, ..refusal }
    }

    fn offer(&self, symbols: impl IntoIterator<Item = Symbol>) -> Vec<Instrument> {
        symbols.into_iter().take(CANDIDATES_MAX).map(|symbol| self.instrument(symbol)).collect()
    }
}

fn no_such_code(code: &str) -> Refusal {
    Code::UnknownSymbol.because(format!(
        "没有代码为 {code} 的股票、基金或指数。债券和可转债暂不支持；新成立的场外基金请写成 {code}.OF"
    ))
}

/// Most open-end funds have codes of these shapes.
fn shares_digits_with_funds(listed: Symbol) -> bool {
    matches!(
        (listed.kind(), listed.venue()),
        (InstrumentKind::Stock(Board::Main), Venue::Shenzhen) | (InstrumentKind::ListedFund, _)
    )
}

fn full_code(folded: &str) -> Result<Symbol> {
    match Symbol::split(folded) {
        Some((Venue::Beijing, code)) => {
            beijing::renumbered(code).map_or_else(|| Ok(folded.parse()?), Ok)
        }
        _ => Ok(folded.parse()?),
    }
}

fn listing(instruments: &[Instrument]) -> String {
    instruments.iter().map(Instrument::to_string).collect::<Vec<_>>().join("、")
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::directory::Coverage;
    use crate::fixtures::{seeded, symbol};

    fn directory() -> Directory {
        let listed = "601108.SH 财通证券,601963.SH 重庆银行,002731.SZ *ST萃华,600887.SH XD伊利股,\
            600600.SH XD青岛啤,688256.SH 寒武纪-U,002611.SZ 东方精工,002611.OF 博时黄金ETF联接C,\
            000217.OF 华安黄金ETF联接C,000216.OF 华安黄金ETF联接A,510300.OF 华泰柏瑞沪深300ETF,\
            161725.OF 招商中证白酒指数(LOF)A,012414.OF 招商中证白酒指数(LOF)C,530001.OF 建信恒久价值,\
            601808.SH 中海油服,600938.SH 中国海油,000541.SZ 粤照明A,300001.SZ 粤东照明,\
            180101.OF 博时蛇口产园REIT";
        let entry =
            |line: &str| line.split_once(' ').map(|(at, name)| Instrument::new(symbol(at), name));
        Directory::new(listed.split(',').filter_map(entry), true)
    }

    #[track_caller]
    fn check(query: &str, expected: &str) {
        assert_eq!(directory().resolve(query).unwrap().instrument.symbol, symbol(expected));
    }

    #[track_caller]
    fn refused(query: &str, code: Code) -> Vec<String> {
        let refusal = directory().resolve(query).unwrap_err();
        assert_eq!(refusal.code, code, "{refusal}");
        refusal.candidates.iter().map(|candidate| candidate.symbol.to_string()).collect()
    }

    #[test]
    fn the_usual_spellings_need_no_directory() {
        for query in
            ["茅台", "贵州茅台", "600519", "sh600519", "600519.SS", "６００５１９", " 600519.sh "]
        {
            let resolved = Directory::resolve_alone(query).unwrap().unwrap();
            assert_eq!(resolved.instrument.to_string(), "贵州茅台 600519.SH", "{query}");
        }
    }

    #[test]
    fn a_bare_code_means_the_listed_security_and_names_the_rest() {
        let note = directory().resolve("000001").unwrap().note().unwrap();
        assert_eq!(
            note,
            "000001 按 平安银行 000001.SZ 处理；同代码的还有 上证指数 000001.SH、华夏成长混合 000001.OF"
        );
        check("002611", "002611.SZ");
        check("000217", "000217.OF");
        check("530001", "530001.OF");
        check("000300", "000300.SH");
        assert_eq!(directory().resolve("510300").unwrap().note(), None);
    }

    #[test]
    fn a_fund_is_chosen_only_where_a_whole_list_rules_out_the_listed_security() {
        let funds =
            ["002236.OF", "512000.OF", "110011.OF"].map(|at| Instrument::new(symbol(at), "基金"));
        let read = |stocks, listed_funds, code| {
            let coverage = Coverage { stocks, listed_funds, open_funds: true };
            let found = Directory::covering(funds.clone(), coverage).resolve(code).unwrap();
            format!("{}{}", found.instrument.symbol, if found.is_provisional { "?" } else { "" })
        };
        assert_eq!(read(false, true, "002236"), "002236.SZ?");
        assert_eq!(read(true, false, "002236"), "002236.OF");
        assert_eq!(read(true, false, "512000"), "512000.SH?");
        assert_eq!(read(false, false, "003816"), "003816.SZ", "no fund has these digits");
        assert_eq!(read(false, false, "110011"), "110011.OF");
        assert_eq!(read(false, false, "000300"), "000300.SH");
    }

    #[test]
    fn a_reit_is_the_listed_security_though_only_the_fund_list_has_it() {
        check("180101", "180101.SZ");
    }

    #[test]
    fn digits_that_only_a_fund_could_have_need_the_fund_list_to_have_them() {
        refused("113052", Code::UnknownSymbol);
        refused("兴业转债 113052", Code::UnknownSymbol);
        check("113052.OF", "113052.OF");
        check("603999", "603999.SH");
    }

    #[test]
    fn beijing_codes_old_and_new_reach_beijing() {
        check("920748", "920748.BJ");
        check("900901", "900901.SH");
        check("430047", "920047.BJ");
        check("bj831167", "920267.BJ");
        refused("830001.BJ", Code::UnknownSymbol);
    }

    #[test]
    fn names_resolve_through_marks_initials_and_share_classes() {
        check("萃华", "002731.SZ");
        check("ST萃华", "002731.SZ");
        check("青岛啤酒", "600600.SH");
        check("XD贵州茅", "600519.SH");
        check("寒武纪", "688256.SH");
        check("cqyh", "601963.SH");
        check("gzmt", "600519.SH");
        check("招商中证白酒指数C", "012414.OF");
        check("财通", "601108.SH");
        check("粤照明", "000541.SZ");
    }

    #[test]
    fn several_matches_are_offered_and_none_is_chosen() {
        assert_eq!(refused("平安", Code::AmbiguousSymbol), ["601318.SH", "000001.SZ"]);
        assert_eq!(refused("华安黄金ETF联接", Code::AmbiguousSymbol), ["000216.OF", "000217.OF"]);
        assert_eq!(refused("招商白酒", Code::UnknownSymbol), ["012414.OF", "161725.OF"]);
        assert_eq!(refused("中海油", Code::AmbiguousSymbol), ["601808.SH", "600938.SH"]);
        refused("973", Code::InvalidArgument);
    }

    #[test]
    fn a_code_with_another_companys_name_is_a_mismatch() {
        assert_eq!(refused("601108 中国神华", Code::NameMismatch), ["601108.SH", "601088.SH"]);
        check("财通证券（601108）", "601108.SH");
        check("000001 上证指数", "000001.SH");
        check("沪深300 000300.SH", "000300.SH");
        check("招行 600036", "600036.SH");
    }

    #[test]
    fn without_the_full_list_only_exact_names_resolve() {
        for query in ["招商", "gzmt", "财通证券"] {
            assert_eq!(
                Directory::built_in().resolve(query).unwrap_err().code,
                Code::DirectoryUnavailable
            );
            assert_eq!(Directory::resolve_alone(query), None);
        }
    }

    #[test]
    fn the_short_cut_agrees_with_the_full_directory() {
        let directory = directory();
        proptest!(seeded(), |(query in "(sh|XD|\\*ST|\\(|)([0-9]{6}|茅台|平安|\\PC{0,6})(\\.SZ|招行|\\)|)")| {
            let symbol = |resolved: Result<Resolved>| resolved.ok().map(|found| found.instrument.symbol);
            let in_full = symbol(directory.resolve(&query));
            if let Some(alone) = Directory::resolve_alone(&query) {
                prop_assert_eq!(symbol(alone), in_full);
            }
        });
    }
}
