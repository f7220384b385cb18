//! Text as people type it, and types whose stored form is their text.

/// The most characters of outside text that an error repeats.
const ECHO_CHARS_MAX: usize = 40;

/// Turns the full-width letters, digits and signs of a Chinese keyboard into ASCII.
pub fn narrow(text: &str) -> String {
    text.chars()
        .map(|c| match c {
            '！'..='～' => char::from_u32(u32::from(c) - 0xFEE0).unwrap_or(c),
            '\u{3000}' => ' ',
            '。' => '.',
            _ => c,
        })
        .collect()
}

/// The form in which codes and names are compared: narrow, upper case and without spaces.
pub fn fold(text: &str) -> String {
    let mut folded = narrow(text);
    folded.retain(|c| !c.is_whitespace());
    folded.make_ascii_uppercase();
    folded
}

/// Outside text on one line, with nothing that a terminal or a chat client would act on.
pub fn one_line(text: &str) -> String {
    text.chars().filter(|c| !c.is_control() && !matches!(c, '\u{2028}'..='\u{202E}')).collect()
}

/// Outside text, short enough to repeat in an error.
pub fn echo(text: &str) -> String {
    let mut shown: String = text.chars().take(ECHO_CHARS_MAX).collect();
    if shown.len() < text.len() {
        shown.push('…');
    }
    one_line(&shown)
}

/// The items of a list typed with any of the usual separators.
pub fn list_items(text: &str) -> impl Iterator<Item = &str> {
    text.split([',', '，', '、', ';', '；', '\n']).map(str::trim).filter(|item| !item.is_empty())
}

/// Serialises a type through its `Display` and `FromStr`, and describes it as a JSON string.
#[macro_export]
macro_rules! stored_as_text {
    ($type:ty) => {
        impl serde::Serialize for $type {
            fn serialize<S: serde::Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
                to.collect_str(self)
            }
        }

        impl<'de> serde::Deserialize<'de> for $type {
            fn deserialize<D: serde::Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
                String::deserialize(from)?.parse().map_err(serde::de::Error::custom)
            }
        }

        $crate::described_as!($type, "string");
    };
}

/// Describes a type as one plain JSON type, which is all that Dify can read.
#[macro_export]
macro_rules! described_as {
    ($type:ty, $json:literal) => {
        impl schemars::JsonSchema for $type {
            fn schema_name() -> std::borrow::Cow<'static, str> {
                stringify!($type).into()
            }

            fn json_schema(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
                schemars::json_schema!({ "type": $json })
            }
        }
    };
}
