//! The estimate against counts measured with real tokenizers.

use clawtrail_schemas::tokens::{estimate, prefix, suffix};

/// The counts are those of `o200k_base`, `cl100k_base` and SmolLM2.
const SAMPLES: &[(&str, [u32; 3], &str)] = &[
    (
        "English",
        [35, 35, 36],
        "The night shift found the queue stuck again, so they restarted the worker and wrote down \
         what they saw. Nothing was lost, but two customers waited an hour for their replies.",
    ),
    (
        "chat",
        [21, 22, 23],
        "hey, can you move my dentist thing to Thursday? I'm away till the 14th. thanks!",
    ),
    (
        "code",
        [39, 39, 52],
        "fn total(items: &[Item]) -> u64 {\n    items.iter().filter(|item| !item.is_free())\
         .map(|item| item.price_cents * item.count).sum()\n}\n",
    ),
    (
        "JSON",
        [34, 32, 38],
        r#"{"id":"m1","peer":{"kind":"direct","id":"u1"},"tags":["billing","urgent"],"retries":3,"done":false}"#,
    ),
    ("digits", [41, 41, 66], "1048576, 3.14159, 2026-04-21 09:30:15, 4400, 17, 982451653, 0.0025"),
    ("hex", [39, 38, 58], "4bf5122f344554c53bde2ebb8cd2b7e3d1600ad631c385a5d7cce23c7785459a"),
    (
        "UUIDs",
        [45, 46, 67],
        "dbc1b4c9-00ff-e48d-575b-5da5c6380401 084fed08-b978-af4d-7d19-6a7446a86b58",
    ),
    (
        "base64",
        [62, 66, 75],
        "5S2cUIxQI0c0TYwHrZHL1gaK/HX/YpLwYqCco4HInnHne5qa6eMLDb229RCiZO+d54FQHXtrkq6J6wWcWrdD2w==",
    ),
    (
        "Chinese",
        [31, 43, 70],
        "夜班同事发现队列又卡住了，于是重启了服务，并把看到的情况记录下来。没有数据丢失。",
    ),
    (
        "Japanese",
        [26, 37, 64],
        "夜勤の担当者はキューが止まっているのに気づき、サービスを再起動しました。",
    ),
    (
        "Russian",
        [24, 40, 61],
        "Ночная смена снова нашла очередь остановленной и перезапустила сервис. Данные не потеряны.",
    ),
    ("emoji", [17, 31, 33], "🎉🚀👍🏽🔥😅🙏✅❤️🐛📦"),
    (
        "whitespace",
        [8, 8, 10],
        "a                                        b\n\n\n\n\t\t\tc                    d",
    ),
];

#[test]
fn the_estimate_is_near_or_above_what_tokenizers_count() {
    for (kind, [o200k, cl100k, smol], text) in SAMPLES {
        // In a short sample, two tokens are more than a twentieth.
        let lowest = (o200k.max(cl100k) * 95 / 100).min(o200k.max(cl100k) - 2);
        let highest = o200k.max(cl100k).max(smol) * 130 / 100;
        assert!((lowest..=highest).contains(&estimate(text)), "{kind}: {}", estimate(text));
    }
    assert_eq!([estimate(""), estimate(" ")], [0, 1]);
}

#[test]
fn a_prefix_and_a_suffix_are_the_longest_that_fit() {
    let mixed = "aЯ1 я😀é中Z\n\nяя..x";
    for text in SAMPLES.iter().map(|(_, _, text)| *text).chain(["", mixed]) {
        let cuts = || (0..=text.len()).filter(|cut| text.is_char_boundary(*cut));
        for tokens in (0..=estimate(text)).chain([u32::MAX]) {
            let fits = |part: &&str| estimate(part) <= tokens;
            assert_eq!(Some(prefix(text, tokens)), cuts().map(|cut| &text[..cut]).rfind(fits));
            assert_eq!(Some(suffix(text, tokens)), cuts().map(|cut| &text[cut..]).find(fits));
        }
    }
}
