//! JSON5 text to a tree.

use indexmap::IndexMap;
use jsonc_parser::common::Ranged;
use jsonc_parser::{CollectOptions, ParseOptions, ast, parse_to_ast};

use super::problem::{Fault, Place, Problem};
use super::tree::{Content, Node};

/// Keeps every walk of the tree within the stack.
const NESTING_MAX: usize = 32;
/// A key is looked at again for each value under it.
const KEY_BYTES_MAX: usize = 1024;

/// Text that is not JSON5 gives a refused node.
pub(super) fn parse(text: &str, file: &Place, problems: &mut Vec<Problem>) -> Node {
    let text = text.trim_start_matches('\u{feff}');
    let options = ParseOptions { allow_missing_commas: false, ..ParseOptions::default() };
    let parsed = parse_to_ast(text, &CollectOptions::default(), &options);
    let (line, fault) = match parsed.map(|parsed| parsed.value) {
        Ok(Some(value)) => {
            let line_ends = text.match_indices('\n').map(|(offset, _)| offset).collect();
            let start = value.start();
            return Reader { file, line_ends, problems }.node(value, start, 0);
        }
        Ok(None) => (1, Fault::error("it is empty", "write an object, in `{` and `}`")),
        Err(error) => {
            let (what, column) = (error.kind().to_string().to_lowercase(), error.column_display());
            let message = format!("this is not valid JSON5: {what} at column {column}");
            (error.line_display(), Fault::error(message, "check its commas, quotes and brackets"))
        }
    };
    let place = file.on_line(line);
    problems.push(fault.at(&place));
    Node { place, content: Content::Refused }
}

struct Reader<'a> {
    file: &'a Place,
    line_ends: Vec<usize>,
    problems: &'a mut Vec<Problem>,
}

impl Reader<'_> {
    fn node(&mut self, value: ast::Value, offset: usize, depth: usize) -> Node {
        let place = self.file.on_line(1 + self.line_ends.partition_point(|&end| end < offset));
        let content = match value {
            _ if depth > NESTING_MAX => {
                let message = format!("this is nested over {NESTING_MAX} levels deep");
                self.problems.push(Fault::error(message, "flatten it").at(&place));
                Content::Refused
            }
            ast::Value::Array(array) => {
                let item = |item: ast::Value| {
                    let start = item.start();
                    self.node(item, start, depth + 1)
                };
                Content::List(array.elements.into_iter().map(item).collect())
            }
            ast::Value::Object(object) => Content::Map(self.entries(object, depth + 1)),
            scalar => Content::Scalar(scalar.into()),
        };
        Node { place, content }
    }

    fn entries(&mut self, object: ast::Object, depth: usize) -> IndexMap<String, Node> {
        let mut entries = IndexMap::new();
        for ast::ObjectProp { name, value } in object.properties {
            let (start, name) = (name.start(), name.into_string());
            let node = self.node(value, start, depth);
            if name.len() > KEY_BYTES_MAX {
                let message = format!("this key is over {KEY_BYTES_MAX} bytes long");
                self.problems.push(Fault::error(message, "shorten it").at(&node.place));
            } else if let Some(earlier) = entries.insert(name.clone(), node) {
                let message =
                    format!("this `{name}` has no effect, because a later one replaces it");
                self.problems.push(Fault::warning(message, "merge the two").at(&earlier.place));
            }
        }
        entries
    }
}
