//! Arguments as clients really send them: `"5"` for 5, a list in one string, blanks for "not given".

use panqian_domain::refusal::{Result, invalid};
use panqian_domain::symbol::{Symbol, is_six_digits};
use panqian_domain::text::{echo, fold, list_items, narrow};
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::Object;

/// Gives each argument the type that `schema` declares, or names the one that cannot have it.
pub fn loosen(arguments: Object, schema: &Object) -> Result<Object> {
    let properties = &schema["properties"];
    let mut typed = Object::new();
    for (name, value) in arguments.into_iter().filter(|(_, value)| !is_blank(value)) {
        let Some(property) = properties.get(&name) else {
            let known: Vec<_> =
                properties.as_object().into_iter().flat_map(Object::keys).cloned().collect();
            let known = if known.is_empty() { "无".to_owned() } else { known.join("、") };
            return Err(invalid(format!("没有参数 {}，可用的参数：{known}", echo(&name))));
        };
        let value = cast(&value, property).map_err(|expected| {
            invalid(format!("参数 {name} 应为{expected}，收到的是 {}", echo(&value.to_string())))
        })?;
        typed.insert(name, value);
    }
    let required = schema.get("required").and_then(Value::as_array).into_iter().flatten();
    match required.filter_map(Value::as_str).find(|&name| !typed.contains_key(name)) {
        Some(name) => {
            let hint = properties[name]["description"].as_str().unwrap_or_default();
            Err(invalid(format!("缺少参数 {name}：{hint}")))
        }
        None => Ok(typed),
    }
}

pub fn read<T: DeserializeOwned>(arguments: Object) -> Result<T> {
    serde_path_to_error::deserialize(Value::Object(arguments))
        .map_err(|error| invalid(format!("参数 {} 不对：{}", error.path(), error.inner())))
}

fn is_blank(value: &Value) -> bool {
    match value {
        Value::Null => true,
        Value::String(text) => text.trim().is_empty(),
        Value::Array(items) => items.iter().all(is_blank),
        _ => false,
    }
}

/// The error says what was expected.
fn cast(value: &Value, property: &Value) -> Result<Value, String> {
    let number = || narrow(&text(value)?).parse::<f64>().ok().filter(|number| number.is_finite());
    if let Some(choices) = property["enum"].as_array() {
        // A result gives a switch as a boolean, so one may come back that way.
        let switch = value.as_bool().map(|is_on| if is_on { "on" } else { "off" }.to_owned());
        let typed = switch.or(text(value)).map(|text| fold(&text));
        let chosen = choices.iter().find(|choice| choice.as_str().map(fold) == typed);
        let names: Vec<_> = choices.iter().filter_map(Value::as_str).collect();
        return chosen.cloned().ok_or_else(|| format!(" {} 之一", names.join("、")));
    }
    match property["type"].as_str() {
        Some("array") => list(value).map(Value::from).ok_or("文本的列表"),
        Some("integer") => number()
            .filter(|number| number.fract() == 0.0)
            .map(|whole| (whole as i64).into())
            .ok_or("整数"),
        // Dify cannot send an object, so one is declared as JSON in a string.
        _ if value.is_object() && property.get("contentMediaType").is_some() => {
            Ok(value.to_string().into())
        }
        Some("number") => number().map(Value::from).ok_or("数字"),
        _ => text(value).map(Value::from).ok_or("文本"),
    }
    .map_err(str::to_owned)
}

fn text(value: &Value) -> Option<String> {
    match value {
        Value::String(text) => Some(text.trim().to_owned()),
        Value::Number(number) => Some(number.to_string()),
        _ => None,
    }
}

fn list(value: &Value) -> Option<Vec<String>> {
    let pieces = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
    let texts: Vec<_> =
        pieces.iter().filter(|piece| !is_blank(piece)).map(text).collect::<Option<_>>()?;
    Some(texts.iter().flat_map(|text| symbol_list(text)).collect())
}

/// The items of a typed list, which may also be a list that Python or JSON has printed.
/// A space parts only codes, since it also stands inside `贵州茅台 600519`.
pub fn symbol_list(text: &str) -> Vec<String> {
    let is_code = |word: &str| is_six_digits(&fold(word)) || word.parse::<Symbol>().is_ok();
    let items = list_items(text).map(|item| item.trim_matches(['[', ']', '\'', '"', ' ']));
    let items = items.flat_map(|item| match item.split_whitespace().all(is_code) {
        true => item.split_whitespace().collect(),
        false => vec![item],
    });
    items.map(str::to_owned).collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn loosened(arguments: Value) -> Result<Value> {
        let schema = json!({"properties": {
            "symbols": {"type": "array"}, "symbol": {"type": "string"}, "limit": {"type": "integer"},
            "value": {"type": "number"}, "window": {"type": "string", "enum": ["1d", "5d"]},
            "push": {"type": "string", "enum": ["on", "off"]},
        }});
        loosen(arguments.as_object().unwrap().clone(), schema.as_object().unwrap())
            .map(Value::Object)
    }

    #[test]
    fn a_list_may_come_in_any_of_difys_forms() {
        for form in [
            json!(["600519", "300750"]),
            json!([600519, 300750, null]),
            json!(["600519,300750"]),
            json!("600519，300750"),
            json!("600519 300750"),
            json!(["['600519', '300750']"]),
        ] {
            assert_eq!(
                loosened(json!({"symbols": form})),
                Ok(json!({"symbols": ["600519", "300750"]}))
            );
        }
        assert_eq!(symbol_list("贵州茅台 600519"), ["贵州茅台 600519"]);
    }

    #[test]
    fn blanks_count_as_not_given_and_numbers_may_be_text() {
        let typed = loosened(
            json!({"symbols": [""], "symbol": 600519, "limit": "5.0", "value": "0.5", "window": "5D"}),
        );
        assert_eq!(
            typed,
            Ok(json!({"symbol": "600519", "limit": 5, "value": 0.5, "window": "5d"}))
        );
    }

    #[test]
    fn a_switch_may_be_a_boolean() {
        assert_eq!(loosened(json!({"push": false})), Ok(json!({"push": "off"})));
        assert!(loosened(json!({"window": true})).is_err());
    }

    #[test]
    fn a_wrong_argument_is_refused_by_name() {
        let message = |arguments| loosened(arguments).unwrap_err().message;
        assert_eq!(message(json!({"limit": 5.5})), "参数 limit 应为整数，收到的是 5.5");
        assert_eq!(
            message(json!({"window": "2d"})),
            "参数 window 应为 1d、5d 之一，收到的是 \"2d\""
        );
        assert!(
            message(json!({"code": "600519"})).starts_with("没有参数 code，可用的参数：symbols")
        );
    }
}
