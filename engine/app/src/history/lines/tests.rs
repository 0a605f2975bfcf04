use clawtrail_awkward::cases;
use clawtrail_schemas::Record;

use super::*;

fn golden() -> String {
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../../replay-tests/golden/9.log.jsonl");
    std::fs::read_to_string(path).unwrap()
}

/// Every line that can be read, written out again.
fn rewritten(input: impl Read) -> Result<String, LogError> {
    let (mut lines, mut output) = (Lines::new("it".to_owned(), input)?, Vec::new());
    while let Some(row) = lines.next_row()? {
        row.write_line(&mut output).unwrap();
    }
    Ok(String::from_utf8(output).unwrap())
}

#[test]
fn an_export_is_the_same_however_it_was_saved_and_a_cut_line_is_never_taken() {
    let golden = golden();
    let lines: Vec<_> = golden.split_inclusive('\n').collect();
    cases(200, |dice| {
        let (first, last) = (dice.pick(&lines), dice.pick(&lines));
        let gap = dice.pick(&["", "\n"]);
        let saved = dice.resaved(&[first, gap, last].concat());
        assert_eq!(rewritten(saved.as_bytes()).unwrap(), [first, last].concat());

        let cut = &last.as_bytes()[..dice.within(0..last.len() - 1)];
        assert_eq!(rewritten(first.as_bytes().chain(cut)).unwrap(), first);
    });
}

#[test]
fn damage_to_a_line_is_refused_or_kept_for_the_hashes_to_show() {
    let golden = golden();
    let lines: Vec<_> = golden.lines().collect();
    cases(1_000, |dice| {
        let whole = dice.pick(&lines);
        let (line, mut output) = (dice.damaged(whole), Vec::new());
        if let Some(row) = Parser::default().parse(&line) {
            row.write_line(&mut output).unwrap();
            assert_eq!(String::from_utf8(output).unwrap(), format!("{line}\n"));
        }
        if let Ok(record) = Record::decode(&line) {
            assert_eq!(Record::decode(&record.encode(None)).unwrap(), record);
        }
    });
}

#[test]
fn a_line_of_any_depth_is_refused_without_recursion() {
    let golden = golden();
    let (line, deep) = (golden.lines().next().unwrap(), "[".repeat(100_000));
    let nested = format!(r#""data":{deep}{},"more":"#, "]".repeat(deep.len()));
    assert!(Record::decode(&line.replacen(r#""data":"#, &nested, 1)).is_err());
    assert_eq!(rewritten(deep.as_bytes()).unwrap(), "");
}

#[test]
fn a_line_with_no_end_stops_the_reading() {
    let error = rewritten(io::repeat(b'x').take(LINE_BYTES_MAX + 1)).unwrap_err();
    assert!(error.to_string().contains("line 1 is over 256 MiB"), "{error}");
}
