//! The words that dash, bash or busybox ash act on themselves.

const KEYWORDS: &str = "! [[ ]] { } case coproc do done elif else esac fi for function if in \
    select then time until while";

/// Each changes or reveals the shell's own state, or has the shell run something.
const STATEFUL: &str = ". alias bg bind break builtin caller cd chdir command compgen complete \
    compopt continue declare dirs disown enable eval exec exit export fc fg getopts hash history \
    jobs let local logout mapfile popd pushd read readarray readonly return set shift shopt source \
    suspend trap typeset ulimit umask unalias unset wait";

pub fn is_keyword(word: &str) -> bool {
    is_among(word, KEYWORDS)
}

pub fn is_among(word: &str, list: &str) -> bool {
    list.split(' ').any(|listed| listed == word)
}

/// Where bash takes the name of a variable, it also runs what a subscript in that name holds.
/// A glob could turn into any argument.
pub fn changes_the_shell(name: &str, arguments: &[String], expands: bool) -> bool {
    match name {
        "printf" => expands || arguments.first().is_some_and(|format| assigns(format)),
        "test" | "[" => expands || arguments.iter().any(|word| word == "-v" || word == "-R"),
        _ => is_among(name, STATEFUL),
    }
}

/// Both `-v` and `%n` store into a variable.
fn assigns(format: &str) -> bool {
    let is_modifier = |letter: char| !letter.is_ascii_alphabetic() || "hjlLtz".contains(letter);
    let mut conversions = format.split('%').skip(1);
    format.starts_with('-')
        || conversions.any(|rest| rest.trim_start_matches(is_modifier).starts_with('n'))
}
