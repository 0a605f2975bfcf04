//! Slack's markup, read as its apps show it.

use crate::fakes::platforms::Post;

const EVERYONE: [&str; 3] = ["everyone", "channel", "here"];

/// With `links_names`, a plain `@here` pings too. The error is about something left unescaped.
pub fn add(post: &mut Post, text: &str, links_names: bool) -> Result<(), String> {
    let pings = |name: &&str| {
        text.contains(&format!("<!{name}")) || (links_names && text.contains(&format!("@{name}")))
    };
    post.pings_everyone |= EVERYONE.iter().any(pings);

    let mut rest = text;
    while let Some((prose, opened)) = rest.split_once("```")
        && let Some((code, after)) = opened.split_once("```")
    {
        add_prose(post, prose)?;
        let code = resolve(code.strip_prefix('\n').unwrap_or(code))?;
        post.shown.push_str(&code);
        post.code_blocks.push(code);
        rest = after;
    }
    add_prose(post, rest)
}

fn add_prose(post: &mut Post, text: &str) -> Result<(), String> {
    let mut rest = text;
    while let Some((before, mark, styled, after)) = first_span(rest) {
        post.shown.push_str(&resolve(before)?);
        let start = post.shown.len();
        match mark {
            '`' => post.shown.push_str(&resolve(styled)?),
            _ => add_prose(post, styled)?,
        }
        if mark == '*' {
            post.bold.push(post.shown[start..].to_owned());
        }
        rest = after;
    }
    post.shown.push_str(&resolve(rest)?);
    Ok(())
}

/// A style begins and ends at the edge of a word, on one line, and never inside a link.
fn first_span(text: &str) -> Option<(&str, char, &str, &str)> {
    text.char_indices().filter(|(_, it)| "*_~`".contains(*it)).find_map(|(start, mark)| {
        let (before, opened) = (&text[..start], &text[start + 1..]);
        let is_in_link = before.rfind('<') > before.rfind('>');
        if is_in_link || before.ends_with(char::is_alphanumeric) {
            return None;
        }
        let mut ends = opened.lines().next()?.match_indices(mark).map(|(end, _)| end);
        let end = ends.find(|end| !opened[end + 1..].starts_with(char::is_alphanumeric))?;
        let (styled, after) = (&opened[..end], &opened[end + 1..]);
        let is_tight = mark == '`' || styled.trim() == styled;
        (!styled.is_empty() && is_tight).then_some((before, mark, styled, after))
    })
}

/// Puts each link's label in its place, and each entity's character.
fn resolve(text: &str) -> Result<String, String> {
    let (mut shown, mut rest) = (String::new(), text);
    while let Some(start) = rest.find(['<', '&']) {
        shown.push_str(&rest[..start]);
        rest = &rest[start..];
        let unescaped = || format!("{rest:.20} is not escaped");
        let end = rest.find(if rest.starts_with('<') { '>' } else { ';' }).ok_or_else(unescaped)?;
        match &rest[..=end] {
            "&amp;" => shown.push('&'),
            "&lt;" => shown.push('<'),
            "&gt;" => shown.push('>'),
            link if ["<http", "<mailto:", "<@", "<#", "<!"]
                .iter()
                .any(|it| link.starts_with(it)) =>
            {
                let inside = &link[1..end];
                shown.push_str(&resolve(inside.split_once('|').map_or(inside, |(_, it)| it))?);
            }
            _ => return Err(unescaped()),
        }
        rest = &rest[end + 1..];
    }
    Ok(shown + rest)
}
