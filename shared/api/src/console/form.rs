//! What every form does for the person who fills it in, without its page asking.
//!
//! A page writes plain controls. The form then carries what they showed, so that an action can tell
//! what the person changed, and shows those changes again if they were refused.

use html5gum::{StartTag, Token, Tokenizer};
use maud::{Markup, PreEscaped, html};
use panqian_store::ids::digest;
use serde::{Deserialize, Serialize};
use url::form_urlencoded::Serializer;

use super::fields::Fields;

/// Above a list of 500 codes. All of a user's latest submissions share one stored item.
const TYPED_BYTES_MAX: usize = 8_000;
/// What a browser sends for a ticked box.
const TICKED: &str = "on";

/// What a person changed in one form.
#[derive(Serialize, Deserialize)]
pub struct Typed {
    form: String,
    values: Vec<(String, String)>,
}

impl Typed {
    pub fn of(fields: &Fields) -> Option<Self> {
        let values = fields.changes();
        let bytes: usize = values.iter().map(|(name, value)| name.len() + value.len()).sum();
        if values.is_empty() || bytes > TYPED_BYTES_MAX {
            return None;
        }
        Some(Self { form: fields.text("form").to_owned(), values })
    }

    fn value(&self, name: &str) -> Option<&str> {
        self.values.iter().find(|(field, _)| field == name).map(|(_, value)| value.as_str())
    }
}

/// The inside of a form: its controls, with `typed` put back if it was typed into this one.
pub fn complete(action: &str, controls: &Markup, typed: Option<&Typed>) -> Markup {
    let pieces = pieces(&controls.0);
    let form = identity(action, &pieces);
    let controls = match typed {
        Some(typed) if typed.form == form => refilled(&pieces, typed),
        _ => controls.0.clone(),
    };
    html! {
        input type="hidden" name="form" value=(form);
        input type="hidden" name="shown" value=(shown(&pieces));
        (PreEscaped(controls))
    }
}

/// A stretch of markup that ends with one tag.
struct Piece<'a> {
    html: &'a str,
    control: Option<Control>,
}

struct Control {
    kind: Kind,
    /// For an option, that of its list.
    name: String,
    tag: StartTag<()>,
}

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Text,
    Checkbox,
    Choice,
    /// A button or a hidden field, which the person cannot change.
    Fixed,
}

/// Our markup escapes every `>` that does not end a tag.
fn pieces(html: &str) -> Vec<Piece<'_>> {
    let mut list = String::new();
    let mut control = |html: &str| {
        let Some(Token::StartTag(tag)) = Tokenizer::new(html).flatten().last() else { return None };
        let name = attribute(&tag, "name").unwrap_or_default();
        let kind = match (&tag.name[..], attribute(&tag, "type").as_deref()) {
            (b"select", _) => {
                list = name;
                return None;
            }
            (b"option", _) => return Some(Control { kind: Kind::Choice, name: list.clone(), tag }),
            (b"button", _) | (b"input", Some("hidden")) => Kind::Fixed,
            (b"input", Some("checkbox")) => Kind::Checkbox,
            (b"input", _) => Kind::Text,
            _ => return None,
        };
        Some(Control { kind, name, tag })
    };
    html.split_inclusive('>').map(|html| Piece { html, control: control(html) }).collect()
}

/// Tells a form from the others on its page, and is the same when the page is shown again.
fn identity(action: &str, pieces: &[Piece<'_>]) -> String {
    let controls = pieces.iter().filter_map(|piece| piece.control.as_ref());
    let fixed = controls.filter(|control| control.kind == Kind::Fixed).map(Control::value);
    digest(&format!("{action} {:?}", fixed.collect::<Vec<_>>()))
}

/// What a browser would send if the person changed nothing.
fn shown(pieces: &[Piece<'_>]) -> String {
    let mut values: Vec<(&str, String)> = Vec::new();
    for control in pieces.iter().filter_map(|piece| piece.control.as_ref()) {
        let value = match control.kind {
            Kind::Fixed => continue,
            Kind::Text | Kind::Choice => control.value(),
            Kind::Checkbox if control.has("checked") => TICKED.to_owned(),
            Kind::Checkbox => String::new(),
        };
        // A list shows its first option, unless another is selected.
        match values.iter_mut().find(|(name, _)| *name == control.name) {
            Some(first) if control.has("selected") => first.1 = value,
            Some(_) => {}
            None => values.push((&control.name, value)),
        }
    }
    Serializer::new(String::new()).extend_pairs(values).finish()
}

fn refilled(pieces: &[Piece<'_>], typed: &Typed) -> String {
    let refill = |Piece { html, control }: &Piece<'_>| {
        let control = control.as_ref()?;
        let value = typed.value(&control.name)?;
        let tag = match control.kind {
            Kind::Fixed => return None,
            Kind::Text => control.tag_with("value", Some(value)),
            Kind::Checkbox => control.tag_with("checked", (value == TICKED).then_some("")),
            Kind::Choice => control.tag_with("selected", (value == control.value()).then_some("")),
        };
        let (text, _) = html.rsplit_once('<')?;
        Some(format!("{text}{tag}"))
    };
    pieces.iter().map(|piece| refill(piece).unwrap_or_else(|| piece.html.to_owned())).collect()
}

impl Control {
    fn value(&self) -> String {
        attribute(&self.tag, "value").unwrap_or_default()
    }

    fn has(&self, name: &str) -> bool {
        attribute(&self.tag, name).is_some()
    }

    /// Its tag, with one attribute set or taken away.
    fn tag_with(&self, changed: &str, value: Option<&str>) -> String {
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        let all = self.tag.attributes.iter().map(|(name, value)| (text(name), text(value)));
        let kept = all.filter(|(name, _)| name != changed);
        let mut tag = format!("<{}", text(&self.tag.name));
        for (name, value) in kept.chain(value.map(|value| (changed.into(), value.into()))) {
            tag += &format!(r#" {name}="{}""#, html! { (value) }.0);
        }
        tag + ">"
    }
}

fn attribute(tag: &StartTag<()>, name: &str) -> Option<String> {
    tag.attributes.get(name.as_bytes()).map(|value| String::from_utf8_lossy(value).into_owned())
}
