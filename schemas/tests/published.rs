//! The generated files are those that the types give.

use clawtrail_schemas::published::{asyncapi, event_schema};

#[test]
fn the_published_files_have_not_drifted() {
    for (file, text, generated) in [
        ("event.schema.json", include_str!("../event.schema.json"), event_schema()),
        ("asyncapi.json", include_str!("../asyncapi.json"), asyncapi()),
    ] {
        assert!(text == format!("{generated:#}\n"), "{file} is out of date; run scripts/generate");
    }
}
