use clawtrail_awkward::{Dice, cases};

use super::Dialect::{self, Slack, TelegramHtml, WhatsApp};

fn rendered(markdown: &str) -> [String; 3] {
    [TelegramHtml, Slack, WhatsApp].map(|dialect: Dialect| dialect.render(markdown, 4000))
}

#[test]
fn each_style_has_the_platforms_own_spelling() {
    assert_eq!(
        rendered(
            "# A **plan**\n*one* ~~two~~ `a<b` [site](https://x.org/?a&b)\n\n- a\n  1. b\n\n> so\n> be it"
        ),
        [
            "<b>A plan</b>\n\n<i>one</i> <s>two</s> <code>a&lt;b</code> <a href=\"https://x.org/?a&amp;b\">site</a>\n\n• a\n  1. b\n\n<blockquote>so\nbe it</blockquote>",
            "*A plan*\n\n_one_ ~two~ `a&lt;b` <https://x.org/?a&amp;b|site>\n\n• a\n  1. b\n\n> so\n> be it",
            "*A plan*\n\n_one_ ~two~ `a<b` site (https://x.org/?a&b)\n\n• a\n  1. b\n\n> so\n> be it",
        ]
    );
    assert_eq!(
        rendered("```rust\nlet a = **b**;\n```")[..2],
        [
            "<pre><code class=\"language-rust\">let a = **b**;\n</code></pre>",
            "```\nlet a = **b**;\n```"
        ]
    );
}

#[test]
fn nothing_that_a_model_writes_becomes_a_tag_or_a_mention() {
    let tricks =
        "a <!everyone> <b>x [a](!channel) [b](tg://user?id=1) &lt;@U1&gt; [c](https://x\"y|z)";
    let [telegram, slack, _] = rendered(tricks);
    assert_eq!(telegram.matches('<').count(), 2, "{telegram}");
    assert_eq!(slack.matches('<').count(), 1, "{slack}");
}

#[test]
fn what_would_vanish_or_outgrow_the_limit_goes_as_it_was_written() {
    assert_eq!(rendered("[a]: https://x.org")[0], "[a]: https://x.org");
    assert_eq!(WhatsApp.render("    code", 9), "    code");
}

#[rustfmt::skip]
const MARKDOWN: &[&str] = &[
    "word", " ", "\n", "\n\n", "*", "**", "_", "~~", "`", "\n```\n", "\n```rust\n", "\n> ", "\n- ",
    "\n1. ", "\n# ", "\n    ", "[", "![", "](https://x.org/?a&b|\"c)", "](!here)", "<https://x.org>",
    "<b>", "</a>", "<!channel>", "<@U1>", "&lt;", "&#60;",
];

fn markdown(dice: &mut Dice) -> String {
    [dice.text(MARKDOWN), dice.text(MARKDOWN), dice.text(MARKDOWN)].concat()
}

/// What stands between each `<` and its `>`. Neither may occur in any other way.
fn bracketed(text: &str) -> Vec<&str> {
    assert_eq!(text.matches('<').count(), text.matches('>').count(), "{text:?}");
    text.split('<').skip(1).map(|rest| rest.split_once('>').expect(text).0).collect()
}

#[test]
fn telegram_gets_only_its_own_tags_each_closed_in_order_and_none_inside_itself() {
    cases(1_500, |dice| {
        let html = TelegramHtml.render(&markdown(dice), 4000);
        let mut open = Vec::new();
        for tag in bracketed(&html) {
            let name = tag.split(' ').next().unwrap();
            if let Some(closed) = name.strip_prefix('/') {
                assert_eq!(open.pop(), Some(closed), "{html:?}");
                continue;
            }
            assert!(["b", "i", "s", "a", "code", "pre", "blockquote"].contains(&name), "{html:?}");
            assert!(name != "a" || tag.starts_with("a href=\"https://"), "{html:?}");
            assert!(!open.contains(&name), "{html:?}");
            open.push(name);
        }
        assert!(open.is_empty(), "{html:?}");
    });
}

#[test]
fn slack_gets_no_reference_but_a_link_to_the_web() {
    cases(1_500, |dice| {
        let text = Slack.render(&markdown(dice), 4000);
        assert_eq!(text.matches('<').count(), text.matches("<https://").count(), "{text:?}");
    });
}

#[test]
fn a_reply_that_fits_and_says_something_still_does() {
    cases(1_500, |dice| {
        let written = markdown(dice);
        let units = written.encode_utf16().count();
        let text = WhatsApp.render(&written, units);
        assert!(text.encode_utf16().count() <= units, "{written:?}");
        assert_eq!(text.trim().is_empty(), written.trim().is_empty(), "{written:?}");
    });
}

#[test]
fn text_whose_marks_are_escaped_arrives_as_it_is() {
    cases(500, |dice| {
        let text = format!("a{}z", dice.text(MARKDOWN).replace(char::is_control, ""));
        let escape =
            |it: char| if it.is_ascii_punctuation() { format!("\\{it}") } else { it.into() };
        let written: String = text.chars().map(escape).collect();
        assert_eq!(rendered(&written), [TelegramHtml, Slack, WhatsApp].map(|it| it.escape(&text)));
    });
}

#[test]
fn what_is_nested_beyond_reason_goes_as_it_was_written() {
    for (opening, closing) in
        [("> ", ""), ("- ", ""), ("1. > ", ""), ("*a ", " b*"), ("![", "](u)")]
    {
        let written = format!("{}x{}", opening.repeat(5_000), closing.repeat(5_000));
        assert!(WhatsApp.render(&written, usize::MAX) == written, "{opening}");
    }
    assert!(WhatsApp.render(&format!("{}x", "- ".repeat(20)), 4000).ends_with("• x"));
}
