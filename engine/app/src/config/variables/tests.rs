use clawtrail_awkward::cases;

use super::*;

#[test]
fn only_a_well_formed_reference_is_replaced() {
    let lookup = |name: &str| (name == "A").then(|| "${A}!".to_owned());
    let expand = |text: &str| Variables::new(&lookup).expand(text);
    assert_eq!(expand("x${A}y${A}").unwrap(), "x${A}!y${A}!");
    assert_eq!(expand("$${A} ${a} ${} ${ $").unwrap(), "${A} ${a} ${} ${ $");
    assert_eq!(expand("${B}"), Err(unset("B")));
    let never_closed = "${".repeat(200_000);
    assert!(expand(&never_closed) == Ok(never_closed));
}

#[test]
fn escaped_text_expands_to_itself_and_a_value_is_never_expanded_again() {
    cases(1_000, |dice| {
        let pieces = ["${A}", "${", "}", "$", "A"];
        let (text, value) = (dice.text(&pieces), format!("v{}", dice.text(&pieces)));
        let lookup = |name: &str| (name == "V").then(|| value.clone());
        let starts_reference = |index| reference(&text[index..]).is_some();
        let escape =
            |(index, it)| if starts_reference(index) { "$$".into() } else { String::from(it) };
        let escaped: String = text.char_indices().map(escape).collect();
        let expanded = Variables::new(&lookup).expand(&format!("${{V}}{escaped}"));
        assert_eq!(expanded.ok(), Some(format!("{value}{text}")));
    });
}

#[test]
fn a_dotenv_file_means_the_same_however_it_was_saved() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join(".env");
    cases(200, |dice| {
        let value = format!("v{}", dice.text(&["\n", "$A", " #"]).replace(['\'', '\\', '\r'], ""));
        let (export, comment) = (dice.pick(&["", "export "]), dice.pick(&["", " ", " # why"]));
        let text = format!("{export}A='{value}'{comment}\n\n# it's next\nB=2\n");
        std::fs::write(&path, dice.resaved(&text)).unwrap();
        let mut variables = Variables::new(&|_| None);
        variables.add_dotenv(&path, &mut Files::default(), &mut Vec::new());
        assert_eq!(["A", "B"].map(|name| variables.get(name)), [Some(value), Some("2".into())]);
    });
}
