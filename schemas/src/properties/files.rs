//! Uploads, and paths in a workspace.

use std::path::{Component, Path};

use clawtrail_awkward::cases;

use crate::upload::{Upload, unpack};
use crate::workspace::relative;

fn unpacked(upload: Upload) -> Option<String> {
    unpack(&[upload]).ok().map(|unpacked| unpacked.text)
}

#[test]
fn a_file_is_the_same_in_every_spelling_of_base64() {
    cases(500, |dice| {
        let upload = Upload::new("a.txt", dice.text(&["???", ">>>", "word"]).as_bytes());
        let mut content = upload.content.clone();
        if dice.pick(&[true, false]) {
            content = content.replace('+', "-").replace('/', "_").replace('=', "");
        }
        content.insert_str(dice.within(0..content.len() + 1), dice.pick(&["", "\n", "\r\n"]));
        let header = dice.pick(&["", "data:;base64,", "DATA:text/plain;charset=utf-8;base64,"]);
        let respelt = Upload { content: format!("{header}{content}"), ..upload.clone() };
        assert_eq!(unpacked(respelt), unpacked(upload), "{header}{content}");
    });
}

#[test]
fn neither_a_file_nor_its_name_can_leave_its_fence() {
    cases(500, |dice| {
        let (name, text) = (dice.text(&["../", "\":\n"]), dice.text(&["```", "\n````\n", "word"]));
        let Some(marked) = unpacked(Upload::new(name, text.as_bytes())) else { return };
        let lines: Vec<_> = marked.split('\n').collect();
        let [title, opening, inside @ .., closing] = &lines[..] else { panic!("{marked:?}") };
        assert_eq!((title.matches('"').count(), opening), (2, closing), "{marked:?}");
        assert!(inside.iter().all(|line| !line.contains(opening)), "{marked:?}");
    });
}

#[test]
fn an_image_is_taken_only_with_sides_that_a_provider_accepts() {
    cases(300, |dice| {
        let sides = [0; 2].map(|_| dice.pick(&[0_u16, 1, 8_000, 8_001, u16::MAX]));
        let gif = [b"GIF89a", sides.map(u16::to_le_bytes).as_flattened(), &[0; 8]].concat();
        let is_taken = |bytes| {
            unpack(&[Upload::new("a", bytes)]).is_ok_and(|unpacked| !unpacked.images.is_empty())
        };
        assert_eq!(is_taken(&gif), sides.iter().all(|side| (1..=8_000).contains(side)));
        assert!(!is_taken(&gif[..dice.within(0..10)]));
    });
}

#[test]
fn a_path_that_is_accepted_only_leads_down() {
    let folder = Path::new("/home/me");
    cases(1_000, |dice| {
        let written = dice.text(&["..", ".", "/", "/", "a", "/workspace", "/home/me", "~"]);
        let Some(path) = relative(&written, folder) else { return };
        assert!(path.components().all(|it| matches!(it, Component::Normal(_))), "{written:?}");
        assert_eq!(relative(folder.join(&path).to_str().unwrap(), folder), Some(path));
    });
}
