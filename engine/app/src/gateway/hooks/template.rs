//! Filling in `{{payload.issue.title}}`. What is filled in is never read as a template again.

use std::borrow::Cow;

use axum::http::Uri;
use clawtrail_sdk::HttpRequest;
use serde_json::Value;

use crate::clock;
use crate::secrets::may_name_a_secret;

pub(super) struct Sources<'a> {
    pub path: &'a str,
    pub request: &'a HttpRequest,
    pub payload: &'a Value,
}

impl Sources<'_> {
    pub fn render(&self, template: &str) -> String {
        let (mut text, mut rest) = (String::new(), template);
        while let Some((before, inside)) = rest.split_once("{{")
            && let Some((name, after)) = inside.split_once("}}")
        {
            text.push_str(before);
            text.extend(self.value(name.trim()));
            rest = after;
        }
        text + rest
    }

    fn value(&self, name: &str) -> Option<String> {
        match name.split_once('.') {
            None if name == "path" => Some(self.path.to_owned()),
            None if name == "now" => Some(clock::now().to_string()),
            Some(("headers", header)) => self.header(header),
            Some(("query", key)) => {
                query(self.request.uri()).find(|(name, _)| name == key).map(|(_, it)| it.into())
            }
            _ => {
                let mut steps = name.split(['.', '[', ']']).filter(|it| !it.is_empty()).peekable();
                steps.next_if_eq(&"payload");
                match steps.try_fold(self.payload, step)? {
                    Value::Null => None,
                    Value::String(text) => Some(text.clone()),
                    other => Some(other.to_string()),
                }
            }
        }
    }

    fn header(&self, name: &str) -> Option<String> {
        let value = self.request.headers().get(name).filter(|_| !may_name_a_secret(name))?;
        Some(String::from_utf8_lossy(value.as_bytes()).into())
    }
}

fn step<'a>(value: &'a Value, step: &str) -> Option<&'a Value> {
    value.get(step).or_else(|| value.get(step.parse::<usize>().ok()?))
}

pub(super) fn query(uri: &Uri) -> impl Iterator<Item = (Cow<'_, str>, Cow<'_, str>)> {
    url::form_urlencoded::parse(uri.query().unwrap_or_default().as_bytes())
}

#[cfg(test)]
mod tests {
    use rand::prelude::*;
    use serde_json::json;

    use super::*;

    fn render(template: &str, payload: &Value) -> String {
        let request = axum::http::Request::post("/hooks/a/b?who=Ana%20Lu")
            .header("X-Event", "issues")
            .header("Authorization", "Bearer secret")
            .header("X-Api-Key", "secret");
        let request = &request.body(Default::default()).unwrap();
        Sources { path: "a/b", request, payload }.render(template)
    }

    #[test]
    fn each_source_is_filled_in_and_what_is_missing_or_secret_is_empty() {
        let payload =
            json!({ "alerts": [{ "n": 7, "tags": ["x"] }], "title": "{{now}}", "no": null });
        for (template, text) in [
            ("{{payload.alerts[0].n}} {{ alerts.0.tags }}", r#"7 ["x"]"#),
            ("{{title}}|{{no}}|{{alerts[1].n}}|{{title.x}}", "{{now}}|||"),
            ("{{path}} {{query.who}} {{headers.x-event}}", "a/b Ana Lu issues"),
            ("{{headers.Authorization}}{{headers.x-api-key}}{{headers.no such}} {{open", " {{open"),
        ] {
            assert_eq!(render(template, &payload), text);
        }
    }

    #[test]
    fn any_value_comes_out_as_it_went_in_whatever_is_around_it() {
        let pieces =
            ["{{", "}}", "{", "}", "a", ".", "[", "]", "0", "payload", "headers.", "é", " "];
        let mut random = StdRng::seed_from_u64(1);
        let mut text = || (0..8).map(|_| *pieces.choose(&mut random).unwrap()).collect::<String>();
        for _ in 0..2_000 {
            let (value, rest) = (text(), text());
            let rendered = render(&format!("{{{{v}}}}{rest}"), &json!({ "v": value }));
            assert!(rendered.starts_with(&value), "{value} {rest}");
        }
    }
}
