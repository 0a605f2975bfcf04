//! Joining the pieces of tool calls.

use clawtrail_sdk::schemas::ToolCall;
use serde::Deserialize;
use serde_json::{Map, Value};

use crate::providers::endpoint::Fault;

const CALLS_MAX: usize = 256;

#[derive(Deserialize)]
pub(super) struct CallDelta {
    index: Option<u64>,
    id: Option<String>,
    function: Option<FunctionDelta>,
    /// Such as Gemini's `extra_content`, which it wants back.
    #[serde(flatten)]
    others: Map<String, Value>,
}

#[derive(Default, Deserialize)]
struct FunctionDelta {
    name: Option<String>,
    arguments: Option<String>,
}

#[derive(Default)]
pub(super) struct Calls(Vec<Partial>);

#[derive(Default)]
struct Partial {
    index: Option<u64>,
    id: String,
    name: String,
    arguments: String,
    others: Map<String, Value>,
}

impl Calls {
    pub fn add(&mut self, delta: CallDelta) -> Result<(), Fault> {
        let FunctionDelta { name, arguments } = delta.function.unwrap_or_default();
        let (id, name) = (delta.id.unwrap_or_default(), name.unwrap_or_default());
        let position = self.continued(delta.index, &id, &name).unwrap_or(self.0.len());
        if position == CALLS_MAX {
            return Err(Fault::bad_response(format!("the reply held over {CALLS_MAX} tool calls")));
        }
        if position == self.0.len() {
            self.0.push(Partial { index: delta.index, id, ..Partial::default() });
        }
        let call = &mut self.0[position];
        if !name.is_empty() {
            call.name = name;
        }
        call.arguments.extend(arguments);
        let others = delta.others.into_iter();
        call.others.extend(others.filter(|(key, value)| key != "type" && !value.is_null()));
        Ok(())
    }

    /// Gemini sends each call whole, with no index or with the same one for all.
    fn continued(&self, index: Option<u64>, id: &str, name: &str) -> Option<usize> {
        if index.is_none() {
            return self.0.len().checked_sub(1).filter(|_| name.is_empty());
        }
        let position = self.0.iter().rposition(|call| call.index == index)?;
        let known = &self.0[position];
        let is_another =
            !name.is_empty() && !known.name.is_empty() && !id.is_empty() && id != known.id;
        (!is_another).then_some(position)
    }

    /// The ids that the server gave them.
    pub fn ids(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(|call| call.id.as_str())
    }

    pub fn finish(self) -> Vec<ToolCall> {
        let finish = |Partial { name, arguments, others, .. }| {
            let extra = (!others.is_empty()).then_some(Value::Object(others));
            ToolCall { name, arguments, extra, ..ToolCall::default() }
        };
        self.0.into_iter().map(finish).collect()
    }
}
