//! The one instrument type, and the ways in which people write its code.

use std::fmt;
use std::str::FromStr;

use crate::money::{Price, round_half_up};
use crate::text::{echo, fold};

const COIN_CHARS_MAX: usize = 10;

/// An instrument of a kind that Panqian knows, such as `600519.SH`, `110011.OF` or `BTC-USDT`.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Symbol {
    venue: Venue,
    code: [u8; COIN_CHARS_MAX],
    kind: InstrumentKind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Venue {
    Shanghai,
    Shenzhen,
    Beijing,
    /// Open-end funds, dealt at their net asset value.
    OffExchange,
    Crypto,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum InstrumentKind {
    Stock(Board),
    /// An ETF, LOF or REIT.
    ListedFund,
    Index,
    OpenFund,
    Crypto,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Board {
    Main,
    ChiNext,
    Star,
    Beijing,
    BShare,
}

impl Symbol {
    pub const CSI_300: Self =
        Self { venue: Venue::Shanghai, code: *b"000300\0\0\0\0", kind: InstrumentKind::Index };

    /// `None` where the venue issues no such code.
    pub fn new(venue: Venue, code: &str) -> Option<Self> {
        let kind = kind_of(venue, code)?;
        let mut padded = [0; COIN_CHARS_MAX];
        padded.get_mut(..code.len())?.copy_from_slice(code.as_bytes());
        Some(Self { venue, code: padded, kind })
    }

    /// What six digits could mean, in the order of preference: a listed security, an index, a fund.
    pub fn readings(code: &str) -> Vec<Self> {
        let venues = [Venue::Shanghai, Venue::Shenzhen, Venue::Beijing, Venue::OffExchange];
        let mut readings: Vec<_> = venues.iter().filter_map(|&at| Self::new(at, code)).collect();
        readings.sort_by_key(|symbol| symbol.kind);
        readings
    }

    /// The stock or fund that trades under six digits.
    pub fn listed(code: &str) -> Option<Self> {
        Self::readings(code).into_iter().find(|symbol| symbol.kind <= InstrumentKind::ListedFund)
    }

    /// Splits folded text that names its venue, such as `SH600519`, `600519.SS` or `BTC/USDT`.
    pub fn split(folded: &str) -> Option<(Venue, &str)> {
        if let Some(coin) = folded.strip_suffix("USDT") {
            return Some((Venue::Crypto, coin.trim_end_matches(['-', '/', '_'])));
        }
        let digits = folded.find(|c: char| c.is_ascii_digit())?;
        let code = folded.get(digits..digits + 6).filter(|code| is_six_digits(code))?;
        let venue = match (&folded[..digits], &folded[digits + 6..]) {
            ("", mark) | (mark, "") => mark.trim_matches(['.', ':']),
            _ => return None,
        };
        let venue = match venue {
            "SH" | "SS" | "XSHG" | "SSE" => Venue::Shanghai,
            "SZ" | "XSHE" | "SZSE" => Venue::Shenzhen,
            "BJ" | "BSE" => Venue::Beijing,
            "OF" | "JJ" => Venue::OffExchange,
            _ => return None,
        };
        Some((venue, code))
    }

    pub fn venue(self) -> Venue {
        self.venue
    }

    pub fn kind(self) -> InstrumentKind {
        self.kind
    }

    /// The six digits, or the coin.
    pub fn code(&self) -> &str {
        str::from_utf8(&self.code).unwrap_or_default().trim_end_matches('\0')
    }

    pub fn is_stock(self) -> bool {
        matches!(self.kind, InstrumentKind::Stock(_))
    }

    pub fn is_on_exchange(self) -> bool {
        !matches!(self.kind, InstrumentKind::OpenFund | InstrumentKind::Crypto)
    }

    /// The decimal places of the smallest price step.
    pub fn tick_places(self) -> u32 {
        match (self.kind, self.venue) {
            (InstrumentKind::ListedFund, _)
            | (InstrumentKind::Stock(Board::BShare), Venue::Shanghai) => 3,
            (InstrumentKind::Stock(_) | InstrumentKind::Index, _) => 2,
            (InstrumentKind::OpenFund, _) => 4,
            (InstrumentKind::Crypto, _) => 8,
        }
    }

    pub fn currency(self) -> &'static str {
        match (self.kind, self.venue) {
            (InstrumentKind::Crypto, _) => "USDT",
            (InstrumentKind::Stock(Board::BShare), Venue::Shanghai) => "USD",
            (InstrumentKind::Stock(Board::BShare), _) => "HKD",
            _ => "CNY",
        }
    }

    /// A price as this instrument's screen shows it: `1350.60`, `4.653`.
    pub fn show(self, price: Price) -> String {
        let places = match self.kind {
            InstrumentKind::Crypto => price.decimal().scale().max(2),
            _ => self.tick_places(),
        };
        format!("{:.*}", places as usize, round_half_up(price.decimal(), places))
    }
}

pub fn is_six_digits(text: &str) -> bool {
    text.len() == 6 && text.bytes().all(|byte| byte.is_ascii_digit())
}

fn kind_of(venue: Venue, code: &str) -> Option<InstrumentKind> {
    use Venue::*;
    if venue == Crypto {
        let plain = code.bytes().all(|byte| byte.is_ascii_uppercase() || byte.is_ascii_digit());
        return (plain && !code.is_empty()).then_some(InstrumentKind::Crypto);
    }
    let prefix: u16 = code.get(..3).filter(|_| is_six_digits(code))?.parse().ok()?;
    Some(match (venue, prefix) {
        (Shanghai, 600 | 601 | 603 | 605) | (Shenzhen, 0..=3) => InstrumentKind::Stock(Board::Main),
        (Shanghai, 688 | 689) => InstrumentKind::Stock(Board::Star),
        (Shenzhen, 300..=302) => InstrumentKind::Stock(Board::ChiNext),
        (Beijing, 920) => InstrumentKind::Stock(Board::Beijing),
        (Shanghai, 900) | (Shenzhen, 200 | 201) => InstrumentKind::Stock(Board::BShare),
        // 519 holds open-end funds that are only dealt through the exchange, never traded on it.
        (Shanghai, 501 | 502 | 506 | 508 | 510..=518 | 520..=539 | 550..=569 | 580..=589)
        | (Shenzhen, 158..=169 | 180) => InstrumentKind::ListedFund,
        (Shanghai, 0) | (Shenzhen, 399) | (Beijing, 899) => InstrumentKind::Index,
        (OffExchange, _) => InstrumentKind::OpenFund,
        _ => return None,
    })
}

impl fmt::Display for Symbol {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.code())?;
        f.write_str(match self.venue {
            Venue::Shanghai => ".SH",
            Venue::Shenzhen => ".SZ",
            Venue::Beijing => ".BJ",
            Venue::OffExchange => ".OF",
            Venue::Crypto => "-USDT",
        })
    }
}

impl fmt::Debug for Symbol {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

/// Reads a full code. Bare codes and names need the directory.
impl FromStr for Symbol {
    type Err = NotASymbol;

    fn from_str(text: &str) -> Result<Self, NotASymbol> {
        let read = |text: &str| Self::split(text).and_then(|(venue, code)| Self::new(venue, code));
        read(text).or_else(|| read(&fold(text))).ok_or_else(|| NotASymbol(echo(text)))
    }
}

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("“{0}”不是股票、基金或指数的完整代码，请写成 600519.SH、110011.OF 或 BTC-USDT")]
pub struct NotASymbol(String);

crate::stored_as_text!(Symbol);

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::fixtures::{price, seeded, symbol};

    #[test]
    fn full_codes_are_read_in_every_usual_spelling() {
        for text in ["600519.SH", "sh600519", "600519.ss", "SH.600519", "６００５１９．ＳＨ"]
        {
            assert_eq!(symbol(text).to_string(), "600519.SH");
        }
        assert_eq!(symbol("btc/usdt").to_string(), "BTC-USDT");
        assert_eq!(symbol("000300.SH"), Symbol::CSI_300);
    }

    #[test]
    fn a_code_on_the_wrong_exchange_is_no_symbol() {
        for text in ["600519.SZ", "sz510300", "920748.SZ", "6005190.SH", "600519", "-USDT"] {
            assert!(text.parse::<Symbol>().is_err(), "{text}");
        }
    }

    #[test]
    fn prices_show_the_instruments_tick() {
        assert_eq!(symbol("600519.SH").show(price("1350.6")), "1350.60");
        assert_eq!(symbol("510300.SH").show(price("4.5")), "4.500");
        assert_eq!(symbol("000001.SH").show(price("3832.265")), "3832.27");
        assert_eq!(symbol("SHIB-USDT").show(price("0.00001234")), "0.00001234");
    }

    #[test]
    fn whatever_is_read_is_written_in_a_form_that_reads_back() {
        proptest!(seeded(), |(text in "(sh|SZ|茅|)[0-9０]{5,7}(\\.SH|\\.of|USDT|台|)")| {
            if let Ok(read) = text.parse::<Symbol>() {
                prop_assert_eq!(read.to_string().parse::<Symbol>(), Ok(read));
            }
        });
    }
}
