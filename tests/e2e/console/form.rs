//! A form as a browser holds it.

use html5gum::{Token, Tokenizer};

type Field = (String, String);

#[derive(Clone, Debug, Default)]
pub struct Form {
    pub action: String,
    pub fields: Vec<Field>,
    /// By their text.
    pub buttons: Vec<(String, Option<Field>)>,
}

impl Form {
    pub fn all_in(html: &str) -> Vec<Self> {
        let (mut forms, mut form) = (Vec::new(), Self::default());
        let (mut list, mut is_in_button) = (String::new(), false);
        for token in Tokenizer::new(html).flatten() {
            let tag = match token {
                Token::StartTag(tag) => tag,
                Token::EndTag(tag) if *tag.name == b"form" => {
                    forms.push(std::mem::take(&mut form));
                    continue;
                }
                Token::String(text) if std::mem::take(&mut is_in_button) => {
                    form.buttons.last_mut().unwrap().0 = String::from_utf8_lossy(&text).into();
                    continue;
                }
                _ => continue,
            };
            let get = |name: &str| {
                tag.attributes
                    .get(name.as_bytes())
                    .map(|it| String::from_utf8_lossy(it).into_owned())
            };
            let (name, value) = (get("name"), get("value").unwrap_or_default());
            match &tag.name[..] {
                b"form" => form.action = get("action").unwrap().replacen("/console", "", 1),
                b"select" => list = name.unwrap(),
                b"option" if get("selected").is_some() || form.value(&list).is_none() => {
                    form = form.with(&list, &value);
                }
                b"input" if get("type").as_deref() == Some("checkbox") => {
                    form.fields.extend(get("checked").map(|_| (name.unwrap(), "on".into())));
                }
                b"input" => form.fields.push((name.unwrap(), value)),
                b"button" => {
                    form.buttons.push((String::new(), name.map(|name| (name, value))));
                    is_in_button = true;
                }
                _ => {}
            }
        }
        forms
    }

    pub fn value(&self, name: &str) -> Option<&str> {
        self.fields.iter().find(|(field, _)| field == name).map(|(_, value)| value.as_str())
    }

    pub fn with(&self, name: &str, value: &str) -> Self {
        let mut form = self.unticked(name);
        form.fields.push((name.into(), value.into()));
        form
    }

    pub fn unticked(&self, name: &str) -> Self {
        let mut form = self.clone();
        form.fields.retain(|(field, _)| field != name);
        form
    }
}
