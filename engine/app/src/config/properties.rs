//! Any tree comes back from its text, however that is saved or spread over files.

use std::fs;
use std::path::Path;

use clawtrail_awkward::{Dice, cases};
use serde_json::{Value, json};

use super::{Files, Place, include, syntax};

fn tree(dice: &mut Dice, depth: usize) -> Value {
    let width = dice.within(0..4);
    match dice.within(0..if depth == 0 { 2 } else { 5 }) {
        0 => dice.text(&["//", "/*", "*/"]).into(),
        1 => json!(dice.within(0..1 << 60)),
        2 => (0..width).map(|_| tree(dice, depth - 1)).collect(),
        _ => (0..width).map(|_| (dice.text(&[]), tree(dice, depth - 1))).collect(),
    }
}

/// Moves some of its parts into files of their own.
fn scatter(dice: &mut Dice, value: &mut Value, folder: &Path) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(|it| scatter(dice, it, folder)),
        Value::Object(entries) => entries.values_mut().for_each(|it| scatter(dice, it, folder)),
        _ => {}
    }
    if dice.within(0..3) == 0 {
        let name = format!("{}.json5", dice.within(0..usize::MAX));
        fs::write(folder.join(&name), dice.resaved(&format!("{value:#}"))).unwrap();
        *value = json!({ "$include": name });
    }
}

#[test]
fn a_tree_is_the_same_however_it_is_saved_and_spread_over_files() {
    let folder = tempfile::tempdir().unwrap();
    let main = folder.path().join("main.json5");
    cases(200, |dice| {
        let whole = tree(dice, 3);
        let mut scattered = whole.clone();
        scatter(dice, &mut scattered, folder.path());
        let text = format!("{scattered:#}").replace('\n', dice.pick(&["\n", " // it's\n", "/**/"]));

        let mut problems = Vec::new();
        let mut read = syntax::parse(&dice.resaved(&text), &Place::default(), &mut problems);
        include::expand(&mut read, Some(&main), &mut Files::default(), &mut problems);
        assert_eq!((read.value(), problems), (whole, vec![]));
    });
}

#[test]
fn damaged_text_is_read_or_refused_on_one_of_its_own_lines() {
    cases(500, |dice| {
        let whole = format!("{:#}", tree(dice, 3));
        let (text, mut problems) = (dice.damaged(&whole), Vec::new());
        let read = syntax::parse(&text, &Place::default(), &mut problems);
        assert_eq!(read.is_gap(), problems.iter().any(|it| it.is_error()), "{text:?}");
        let line = json!(read.place)["line"].as_u64().unwrap() as usize;
        assert!((1..=text.split('\n').count()).contains(&line), "{text:?}");
    });
}
