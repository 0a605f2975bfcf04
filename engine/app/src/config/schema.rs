//! The JSON Schema of the config: as the loader reads it, and as it is published for editors.

use std::sync::LazyLock;

use clawtrail_schemas::config::Config;
use schemars::Schema;
use schemars::transform::transform_subschemas;
use serde_json::{Value, json};

use super::include::INCLUDE;

/// The types' own schema, and the keys that only the loader reads.
static SCHEMA: LazyLock<Value> = LazyLock::new(|| {
    let mut schema = schemars::schema_for!(Config).to_value();
    schema["title"] = "The clawtrail config".into();
    let keys = &mut schema["properties"];
    keys["$schema"] = json!({ "type": "string" });
    keys["env"] = json!({ "type": "object", "properties": { "vars": {
        "description": "Variables for `${NAME}`, where neither the process nor `.env` sets them.",
        "type": "object",
    } } });
    keys["secrets"] = json!({ "type": "object", "properties": { "providers": {
        "description": "The files that secret references name, each as `{ source, path, mode }`.",
        "type": "object",
    } } });
    let alias = json!({ "type": "string", "description": "It may stand wherever a model does." });
    schema["$defs"]["AgentDefaults"]["properties"]["models"] = json!({
        "description": "By `provider/model`.",
        "type": "object",
        "additionalProperties": { "type": "object", "properties": { "alias": alias } },
    });
    schema
});

/// What the schema says of one place in the config.
#[derive(Clone, Copy)]
pub(super) struct Shape {
    /// The name of the type, if it has one.
    pub name: &'static str,
    schema: &'static Value,
}

impl Shape {
    pub fn root() -> Self {
        Self::of(&SCHEMA)
    }

    /// Looks through references, and through the `anyOf` of an optional value.
    fn of(schema: &'static Value) -> Self {
        if let Some(name) = schema["$ref"].as_str().and_then(|to| to.strip_prefix("#/$defs/")) {
            return Self { name, schema: &SCHEMA["$defs"][name] };
        }
        schema["anyOf"].get(0).map_or(Self { name: "", schema }, Self::of)
    }

    pub fn keys(self) -> impl Iterator<Item = &'static str> {
        self.schema["properties"].as_object().into_iter().flatten().map(|(key, _)| key.as_str())
    }

    pub fn key(self, name: &str) -> Option<Self> {
        self.schema["properties"].get(name).map(Self::of)
    }

    /// The shape of each entry of a map, or of each key that is a plugin's own.
    pub fn other_keys(self) -> Option<Self> {
        let others = self.schema.get("additionalProperties");
        others.or_else(|| self.is_anything().then_some(self.schema)).map(Self::of)
    }

    /// The value, of a fixed few, that differs from this text only in letter case or outer spaces.
    pub fn choice(self, written: &str) -> Option<&'static str> {
        let forms = self.schema["oneOf"].as_array().into_iter().flatten().chain([self.schema]);
        let values = forms
            .flat_map(|form| form["enum"].as_array().into_iter().flatten().chain([&form["const"]]));
        values.filter_map(Value::as_str).find(|value| value.eq_ignore_ascii_case(written.trim()))
    }

    pub fn item(self) -> Self {
        Self::of(&self.schema["items"])
    }

    pub fn is_anything(self) -> bool {
        !self.schema.is_object()
    }

    pub fn is_section(self) -> bool {
        self.schema["type"] == "object"
    }

    pub fn takes_object(self) -> bool {
        self.is_anything() || has_type(self.schema, "object")
    }

    pub fn takes_secret(self) -> bool {
        self.is_anything() || self.name == "Secret"
    }

    pub fn is_number_or_boolean(self) -> bool {
        is_number_or_boolean(self.schema)
    }
}

fn has_type(schema: &Value, name: &str) -> bool {
    let types = &schema["type"];
    types == name || types.as_array().is_some_and(|types| types.iter().any(|one| one == name))
}

fn is_number_or_boolean(schema: &Value) -> bool {
    let is = |name| has_type(schema, name);
    (is("integer") || is("number") || is("boolean")) && !is("string")
}

/// Values that serde takes as aliases, which the derived schema leaves out.
const OLDER_VALUES: [(&str, &[&str]); 4] = [
    ("QueueMode", &["queue", "steer-backlog"]),
    ("ReloadMode", &["hot", "restart"]),
    ("PeerKind", &["dm"]),
    ("SandboxBackend", &["bwrap"]),
];

/// The schema of a config as people write it: in either layout, with includes and references.
pub fn json_schema() -> Value {
    let mut plain = SCHEMA.clone();
    add_older_spellings(&mut plain["$defs"]);
    let mut schema = Schema::try_from(plain).expect("the schema is an object");
    allow_indirection(&mut schema);

    let mut schema = schema.to_value();
    let types = &mut schema["$defs"];
    types["Variable"] = json!({ "type": "string", "pattern": r"\$\{[A-Z_][A-Z0-9_]*\}" });
    types["Include"] = json!({
        "description": "A file to put in this object's place, or a list of files to merge.",
        "type": ["string", "array"],
        "items": { "type": "string" },
    });
    types["Secret"] = json!({
        "description": "A secret, `${NAME}`, or a reference to a secret.",
        "type": ["string", "integer", "object"],
        "properties": {
            "source": { "enum": ["env", "file", "exec", "store"] },
            "provider": { "type": "string" },
            "id": { "type": "string" },
        },
        "required": ["source", "id"],
    });
    schema
}

fn add_older_spellings(types: &mut Value) {
    let with_id = |name: &str| {
        let id = json!({ "id": { "type": ["string", "integer"] } });
        let entry = format!("#/$defs/{name}");
        json!({ "$ref": entry, "type": "object", "properties": id, "required": ["id"] })
    };
    types["Agents"]["properties"]["list"] = json!({ "type": "array", "items": with_id("Agent") });
    let providers = &mut types["Models"]["properties"]["providers"];
    providers["type"] = json!(["object", "array"]);
    providers["items"] = with_id("ProviderConfig");
    types["AllowedProgram"]["type"] = json!(["object", "string"]);
    for (name, values) in OLDER_VALUES {
        let current = types[name].take();
        types[name] = json!({ "anyOf": [current, { "enum": values, "deprecated": true }] });
    }
}

/// Lets a variable stand for any scalar, and an include for any object or list.
fn allow_indirection(schema: &mut Schema) {
    transform_subschemas(&mut allow_indirection, schema);
    if schema.as_object().is_none() {
        return;
    }
    let mut value = schema.as_value().clone();
    let include = json!({ "type": "object", "required": [INCLUDE] });
    let is_choice = value.get("enum").or(value.get("oneOf")).is_some();
    if has_type(&value, "object") {
        value["properties"][INCLUDE] = json!({ "$ref": "#/$defs/Include" });
        if let Some(required) = value.as_object_mut().and_then(|all| all.shift_remove("required")) {
            value["anyOf"] = json!([{ "required": required }, include]);
        }
    } else if has_type(&value, "array") {
        value = either(value, include);
    } else if is_choice || is_number_or_boolean(&value) {
        value = either(value, json!({ "$ref": "#/$defs/Variable" }));
    }
    *schema = Schema::try_from(value).expect("the schema is an object");
}

fn either(usual: Value, other: Value) -> Value {
    json!({ "anyOf": [usual, other] })
}
