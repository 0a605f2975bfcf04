//! Parses a line, and accepts only simple commands with literal words in chains and pipes.

use brush_parser::ast::{
    AndOr, Command, CommandPrefixOrSuffixItem as Item, CompoundListItem, IoFileRedirectKind,
    IoFileRedirectTarget, IoRedirect, SeparatorOperator, Word,
};
use brush_parser::word::{self, WordPiece};
use brush_parser::{ParserOptions, Token};

use super::{builtins, spelling};

const SEPARATORS: [&str; 5] = [";", "\n", "&&", "||", "|"];
const REDIRECTIONS: [&str; 4] = [">", ">>", ">&", "<"];
const GLOB: [char; 3] = ['*', '?', '['];

/// Nobody can review more, and each costs look-ups on disk.
const COMMANDS_MAX: usize = 256;

#[derive(Default)]
pub struct Simple {
    /// The program's name and then its arguments, without quotes.
    pub words: Vec<String>,
    pub expands: bool,
}

pub fn plain_commands(line: &str) -> Option<Vec<Simple>> {
    if !spelling::is_simple(line) {
        return None;
    }
    let options = ParserOptions::default();
    let tokens = brush_parser::uncached_tokenize_str(line, &options.tokenizer_options()).ok()?;
    if !is_flat(&tokens) {
        return None;
    }

    let program = brush_parser::parse_tokens(&tokens, &options).ok()?;
    let mut commands = Vec::new();
    for item in program.complete_commands.iter().flat_map(|list| &list.0) {
        let CompoundListItem(chain, SeparatorOperator::Sequence) = item else { return None };
        let later = chain.additional.iter().map(|(AndOr::And(next) | AndOr::Or(next))| next);
        for pipeline in [&chain.first].into_iter().chain(later) {
            for command in &pipeline.seq {
                commands.push(simple(command)?);
            }
        }
    }
    (1..=COMMANDS_MAX).contains(&commands.len()).then_some(commands)
}

/// Keywords nest too, so they must not reach the parser.
fn is_flat(tokens: &[Token]) -> bool {
    let mut starts_command = true;
    tokens.iter().all(|token| {
        let text = token.to_str();
        let is_first = std::mem::take(&mut starts_command);
        match token {
            Token::Word(..) => !(is_first && builtins::is_keyword(text)),
            Token::Operator(..) => {
                starts_command = SEPARATORS.contains(&text);
                starts_command || REDIRECTIONS.contains(&text)
            }
        }
    })
}

fn simple(command: &Command) -> Option<Simple> {
    let Command::Simple(command) = command else { return None };
    let mut simple = Simple::default();
    let name = command.word_or_name.as_ref()?;
    simple.push(name)?;
    // Shells disagree on which names with `=` are assignments, and `%1` names a job.
    let is_disputed = name.value.contains('=') || simple.words[0].starts_with('%');
    if command.prefix.is_some() || simple.expands || is_disputed {
        return None;
    }

    for item in command.suffix.iter().flat_map(|suffix| &suffix.0) {
        match item {
            Item::Word(word) | Item::AssignmentWord(_, word) => simple.push(word)?,
            Item::IoRedirect(redirect) if is_harmless(redirect) => {}
            Item::IoRedirect(_) | Item::ProcessSubstitution(..) => return None,
        }
    }
    Some(simple)
}

fn is_harmless(redirect: &IoRedirect) -> bool {
    use IoFileRedirectKind::{Append, DuplicateOutput, Read, Write};
    use IoFileRedirectTarget::{Duplicate, Filename};

    match redirect {
        IoRedirect::File(None | Some(0), Read, Filename(file))
        | IoRedirect::File(None | Some(1 | 2), Write | Append, Filename(file)) => {
            file.value == "/dev/null"
        }
        IoRedirect::File(None | Some(1 | 2), DuplicateOutput, Duplicate(descriptor)) => {
            matches!(descriptor.value.as_str(), "1" | "2")
        }
        _ => false,
    }
}

impl Simple {
    /// `None` unless the word is literal.
    fn push(&mut self, word: &Word) -> Option<()> {
        let mut text = String::new();
        for part in word::parse(&word.value, &ParserOptions::default()).ok()? {
            match part.piece {
                WordPiece::Text(bare) => {
                    self.expands |= bare.contains(GLOB);
                    text += &bare;
                }
                WordPiece::SingleQuotedText(quoted) => text += &quoted,
                WordPiece::EscapeSequence(escape) => text += escape.strip_prefix('\\')?,
                WordPiece::DoubleQuotedSequence(parts) => {
                    for part in &parts {
                        text += double_quoted(&part.piece)?;
                    }
                }
                _ => return None,
            }
        }
        self.words.push(text);
        Some(())
    }
}

fn double_quoted(piece: &WordPiece) -> Option<&str> {
    match piece {
        WordPiece::Text(text) => Some(text),
        WordPiece::EscapeSequence(escape) => escape.strip_prefix('\\'),
        _ => None,
    }
}
