//! Slack's text as its writer saw it, without the escapes and the angle brackets.

use super::api::Bot;

const QUOTATION_CHARS_MAX: usize = 300;

pub(super) fn mentions(text: &str, bot: &Bot) -> bool {
    text.match_indices('<').any(|(index, _)| after_mention(&text[index..], bot).is_some())
}

/// Without a leading mention of the bot, unless that is all that it says.
pub(super) fn addressed(text: &str, bot: &Bot) -> String {
    let rest = after_mention(text.trim(), bot).map(|it| it.trim_start_matches([':', ',']).trim());
    readable(rest.filter(|rest| !rest.is_empty()).unwrap_or(text.trim()), bot)
}

fn after_mention<'a>(text: &'a str, bot: &Bot) -> Option<&'a str> {
    let rest = text.strip_prefix("<@")?.strip_prefix(bot.user_id.as_str())?;
    let (_label, after) = rest.split_once('>')?;
    rest.starts_with(['>', '|']).then_some(after)
}

pub(super) fn readable(text: &str, bot: &Bot) -> String {
    let (mut plain, mut rest) = (String::new(), text);
    while let Some((before, opened)) = rest.split_once('<')
        && let Some((reference, after)) = opened.split_once('>')
    {
        plain.push_str(before);
        plain.push_str(&spell_out(reference, bot));
        rest = after;
    }
    plain.push_str(rest);
    plain.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&")
}

fn spell_out(reference: &str, bot: &Bot) -> String {
    let (target, label) = reference.split_once('|').unwrap_or((reference, ""));
    let without_scheme = target.split_once(':').map(|(_, rest)| rest.trim_start_matches('/'));
    match (target.split_at_checked(1), label) {
        (Some(("@", user)), _) if user == bot.user_id.as_str() => format!("@{}", bot.name),
        (Some(("!", everyone)), "") => format!("@{everyone}"),
        (Some(("@", _)), _) | (_, "") => target.to_owned(),
        (Some(("#", _)), name) => format!("#{name}"),
        (Some(("!", _)), label) => label.to_owned(),
        // Slack made this link itself, of something that looked like an address.
        _ if label == target || without_scheme == Some(label) => label.to_owned(),
        _ => format!("{label} ({target})"),
    }
}

pub(super) fn add_quotation(text: &mut String, relation: &str, quoted: &str, bot: &Bot) {
    let quoted = readable(quoted, bot).split_whitespace().collect::<Vec<_>>().join(" ");
    if quoted.is_empty() {
        return;
    }
    let gap = if text.is_empty() { "" } else { "\n\n" };
    let more = if quoted.chars().count() > QUOTATION_CHARS_MAX { "…" } else { "" };
    text.push_str(&format!("{gap}[{relation}: \"{quoted:.QUOTATION_CHARS_MAX$}{more}\"]"));
}

#[cfg(test)]
mod tests {
    use clawtrail_awkward::cases;

    use super::*;

    fn bot() -> Bot {
        Bot { user_id: "U1".parse().unwrap(), name: "claw".to_owned() }
    }

    #[test]
    fn references_are_spelt_out_and_escapes_undone_once() {
        for (text, expected) in [
            ("<@U1>: /stop", "/stop"),
            ("<@U1>", "@claw"),
            ("<@U12> ask <@U1|old> in <#C1|ops> or <#C2|>", "@U12 ask @claw in #ops or #C2"),
            ("<!here> <!subteam^S1|@ops>", "@here @ops"),
            (
                "<https://x.org/?a&amp;b|this> <https://x.org>",
                "this (https://x.org/?a&b) https://x.org",
            ),
            ("<http://x.org|x.org> <mailto:a@x.org|a@x.org>", "x.org a@x.org"),
            ("&lt;@U1&gt; &amp;lt; <é> <> <", "<@U1> &lt; é  <"),
        ] {
            assert_eq!(addressed(text, &bot()), expected);
        }
    }

    #[test]
    fn only_the_bots_own_id_is_a_mention() {
        let texts = ["hi <@U1>", "<@U1|claw>", "<@U12>", "&lt;@U1&gt;", "<!channel>"];
        assert_eq!(texts.map(|text| mentions(text, &bot())), [true, true, false, false, false]);
    }

    #[test]
    fn whatever_a_person_typed_is_read_back_and_mentions_nobody() {
        cases(1_000, |dice| {
            let typed = dice.text(&["<@U1>", "&lt;", "&amp;", "amp;", "<!here>", "|"]);
            let sent = crate::channels::markup::Dialect::Slack.escape(&typed);
            assert_eq!(readable(&sent, &bot()), typed);
            assert!(!mentions(&sent, &bot()) && mentions(&format!("{sent}<@U1>"), &bot()));
        });
    }
}
