//! Markdown, in each platform's own markup. Whatever a model wrote as text stays text.

use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag, TagEnd};

/// A list takes two for each of its levels. The work and the indents grow with the square of it.
const NESTING_MAX: usize = 64;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Dialect {
    TelegramHtml,
    Slack,
    WhatsApp,
}

impl Dialect {
    pub fn escape(self, text: &str) -> String {
        match self {
            Self::WhatsApp => text.to_owned(),
            _ => text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;"),
        }
    }

    /// It is the text as written if that nests too deeply, or if the result would be blank or over
    /// `units_max` UTF-16 units.
    pub fn render(self, markdown: &str, units_max: usize) -> String {
        let mut writer =
            Writer { dialect: self, out: String::new(), open: Vec::new(), is_blank: true };
        for event in Parser::new_ext(markdown, Options::ENABLE_STRIKETHROUGH) {
            writer.take(event);
            if writer.open.len() > NESTING_MAX {
                return self.escape(markdown);
            }
        }
        let rendered = writer.out.trim_end();
        if writer.is_blank || rendered.encode_utf16().count() > units_max {
            return self.escape(markdown);
        }
        rendered.to_owned()
    }
}

struct Writer {
    dialect: Dialect,
    out: String,
    open: Vec<Open>,
    is_blank: bool,
}

#[derive(PartialEq)]
enum Open {
    /// With what closes it.
    Span(String),
    Link {
        url: String,
        text_at: usize,
    },
    Quote {
        starts_at: usize,
    },
    /// With the number of its next item.
    List(Option<u64>),
    Other,
}

impl Writer {
    fn take(&mut self, event: Event) {
        match event {
            Event::Start(tag) => {
                let open = self.start(tag);
                self.open.push(open);
            }
            Event::End(tag) => self.end(tag),
            Event::Code(code) => {
                let open = self.span("code", "`");
                self.text(&code);
                self.close(open);
            }
            Event::Text(text) | Event::Html(text) | Event::InlineHtml(text) => self.text(&text),
            Event::SoftBreak | Event::HardBreak => self.out.push('\n'),
            Event::Rule => self.out.push_str("———\n\n"),
            _ => {}
        }
    }

    fn text(&mut self, text: &str) {
        self.is_blank &= text.trim().is_empty();
        self.out.push_str(&self.dialect.escape(text));
    }

    fn start(&mut self, tag: Tag) -> Open {
        match tag {
            Tag::Strong | Tag::Heading { .. } => self.span("b", "*"),
            Tag::Emphasis => self.span("i", "_"),
            Tag::Strikethrough => self.span("s", "~"),
            Tag::CodeBlock(kind) => self.code_block(&kind),
            Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. } => {
                Open::Link { url: dest_url.into_string(), text_at: self.out.len() }
            }
            Tag::BlockQuote(_) if !self.open.iter().any(|it| matches!(it, Open::Quote { .. })) => {
                self.end_line(1);
                Open::Quote { starts_at: self.out.len() }
            }
            Tag::List(first) => Open::List(first),
            Tag::Item => self.item(),
            _ => Open::Other,
        }
    }

    fn end(&mut self, tag: TagEnd) {
        if let Some(open) = self.open.pop() {
            self.close(open);
        }
        let is_in_list = self.open.iter().any(|open| matches!(open, Open::List(_)));
        match tag {
            TagEnd::Paragraph
            | TagEnd::Heading(_)
            | TagEnd::CodeBlock
            | TagEnd::HtmlBlock
            | TagEnd::BlockQuote(_)
            | TagEnd::List(_) => self.end_line(if is_in_list { 1 } else { 2 }),
            _ => {}
        }
    }

    /// No platform takes a style inside itself.
    fn span(&mut self, element: &str, mark: &str) -> Open {
        let (opening, closing) = match self.dialect {
            Dialect::TelegramHtml => (format!("<{element}>"), format!("</{element}>")),
            _ => (mark.to_owned(), mark.to_owned()),
        };
        let span = Open::Span(closing);
        if self.open.contains(&span) {
            return Open::Other;
        }
        self.out.push_str(&opening);
        span
    }

    fn code_block(&mut self, kind: &CodeBlockKind) -> Open {
        self.end_line(1);
        let language = match kind {
            CodeBlockKind::Fenced(info) => info.split_whitespace().next(),
            CodeBlockKind::Indented => None,
        };
        let is_name = |name: &&str| name.chars().all(|it| it.is_ascii_alphanumeric() || it == '+');
        let (opening, closing) = match (self.dialect, language.filter(is_name)) {
            (Dialect::TelegramHtml, Some(name)) => {
                (format!("<pre><code class=\"language-{name}\">"), "</code></pre>")
            }
            (Dialect::TelegramHtml, None) => ("<pre>".to_owned(), "</pre>"),
            _ => ("```\n".to_owned(), "```"),
        };
        self.out.push_str(&opening);
        Open::Span(closing.to_owned())
    }

    fn item(&mut self) -> Open {
        self.end_line(1);
        let depth = self.open.iter().filter(|open| matches!(open, Open::List(_))).count();
        self.out.push_str(&"  ".repeat(depth.saturating_sub(1)));
        match self.open.last_mut() {
            Some(Open::List(Some(number))) => {
                self.out.push_str(&format!("{number}. "));
                *number += 1;
            }
            _ => self.out.push_str("• "),
        }
        Open::Other
    }

    fn close(&mut self, open: Open) {
        match open {
            Open::Span(closing) => self.out.push_str(&closing),
            Open::Link { url, text_at } => {
                let text = self.out.split_off(text_at);
                self.is_blank &= url.trim().is_empty();
                self.out.push_str(&link(self.dialect, &url, &text));
            }
            Open::Quote { starts_at } => {
                let quoted = self.out.split_off(starts_at);
                self.out.push_str(&match self.dialect {
                    Dialect::TelegramHtml => {
                        format!("<blockquote>{}</blockquote>", quoted.trim_end())
                    }
                    _ => format!("> {}", quoted.trim_end().replace('\n', "\n> ")),
                });
            }
            Open::List(_) | Open::Other => {}
        }
    }

    fn end_line(&mut self, breaks: usize) {
        let present = self.out.len() - self.out.trim_end_matches('\n').len();
        if !self.out.is_empty() {
            self.out.push_str(&"\n".repeat(breaks.saturating_sub(present)));
        }
    }
}

/// Any other scheme could mention someone, as `!everyone` does on Slack and `tg:` on Telegram.
fn link(dialect: Dialect, url: &str, text: &str) -> String {
    let is_web = ["https://", "http://", "mailto:"].iter().any(|scheme| url.starts_with(scheme));
    let address = dialect.escape(url);
    match dialect {
        _ if text.is_empty() || text == address => address,
        Dialect::TelegramHtml if is_web && !text.contains("<a ") => {
            format!("<a href=\"{}\">{text}</a>", address.replace('"', "&quot;"))
        }
        Dialect::Slack if is_web && !text.contains('<') => {
            format!("<{}|{text}>", address.replace('|', "%7C"))
        }
        _ => format!("{text} ({address})"),
    }
}

#[cfg(test)]
mod tests;
