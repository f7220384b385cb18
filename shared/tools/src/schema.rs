//! Schemas derived from the types, in the shape that Dify can read: inline, with one type a key.

use std::sync::Arc;

use schemars::generate::SchemaSettings;
use schemars::transform::RecursiveTransform;
use schemars::{JsonSchema, Schema};
use serde_json::{Value, json};

use super::Object;

/// The keys that every result has, failures too.
const ALWAYS: [&str; 7] =
    ["ok", "error_code", "message", "summary", "generated_at", "market", "candidates"];

pub struct Input {
    pub description: String,
    pub schema: Arc<Object>,
}

pub fn input<T: JsonSchema>() -> Input {
    let mut schema = derive::<T>(SchemaSettings::draft2020_12().for_deserialize());
    let description =
        schema.remove("description").and_then(|text| Some(text.as_str()?.replace('\n', "")));
    schema.entry("properties").or_insert(json!({}));
    Input { description: description.unwrap_or_default(), schema: Arc::new(schema) }
}

pub fn output<T: JsonSchema>() -> Arc<Object> {
    let mut schema = derive::<T>(SchemaSettings::draft2020_12().for_serialize());
    schema.insert("required".into(), json!(ALWAYS));
    Arc::new(schema)
}

/// A failed result's own keys: empty text and lists, so that a flow that reads them still runs.
/// Numbers and flags are left out, since any value would be an invented one.
pub fn blank(output: &Object) -> Value {
    let properties = output["properties"].as_object().into_iter().flatten();
    let own =
        properties.filter(|(key, of)| !ALWAYS.contains(&key.as_str()) && of.get("enum").is_none());
    own.filter_map(|(key, of)| match of["type"].as_str()? {
        "string" => Some((key.clone(), json!(""))),
        "array" => Some((key.clone(), json!([]))),
        _ => None,
    })
    .collect()
}

fn derive<T: JsonSchema>(settings: SchemaSettings) -> Object {
    let settings = settings.with(|settings| {
        settings.inline_subschemas = true;
        settings.meta_schema = None;
    });
    let generator = settings.with_transform(RecursiveTransform(trim)).into_generator();
    let mut schema = std::mem::take(generator.into_root_schema_for::<T>().ensure_object());
    let properties = schema.get_mut("properties").and_then(Value::as_object_mut);
    for property in properties.into_iter().flat_map(Object::values_mut) {
        if let Some(plain) = property["type"].get(0).cloned() {
            property["type"] = plain;
        }
        if let Some(choices) = property.get_mut("enum").and_then(Value::as_array_mut) {
            choices.retain(|choice| !choice.is_null());
        }
    }
    schema
}

/// Keeps what a model can use. A doc comment in English is for maintainers.
fn trim(schema: &mut Schema) {
    for keyword in ["title", "format", "default", "minimum", "maximum"] {
        schema.remove(keyword);
    }
    if schema.get("description").and_then(Value::as_str).is_some_and(str::is_ascii) {
        schema.remove("description");
    }
}
