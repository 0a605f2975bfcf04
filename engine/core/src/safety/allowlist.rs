//! The programs that run without asking.

use clawtrail_schemas::config::{AllowedProgram, Config, Tools};
use clawtrail_schemas::{AgentId, CommandLine, Program};
use foldhash::HashMap;
use globset::{GlobBuilder, GlobMatcher};
use regex::Regex;

use super::filters;

/// globset panics on a pattern that is too long or too deep to compile.
const PATTERN_BYTES_MAX: usize = 1024;
const BRACES_MAX: usize = 32;

#[derive(Debug, Clone)]
pub(crate) struct Allowlists {
    shared: Vec<Entry>,
    own: HashMap<AgentId, Vec<Entry>>,
}

#[derive(Debug, Clone)]
struct Entry {
    program: GlobMatcher,
    is_path: bool,
    arguments: Option<Regex>,
}

pub fn program_pattern(pattern: &str) -> Result<GlobMatcher, String> {
    if pattern.len() > PATTERN_BYTES_MAX || pattern.matches('{').count() > BRACES_MAX {
        return Err(format!(
            "it has over {PATTERN_BYTES_MAX} bytes or {BRACES_MAX} pairs of braces"
        ));
    }
    let glob = GlobBuilder::new(pattern.trim()).literal_separator(true).build();
    glob.map(|glob| glob.compile_matcher()).map_err(|error| error.kind().to_string())
}

pub fn argument_pattern(pattern: &str) -> Result<Regex, regex::Error> {
    Regex::new(pattern)
}

impl Allowlists {
    /// The config check reports an entry that does not compile. It allows nothing.
    pub fn new(config: &Config) -> Self {
        let compile = |tools: &Tools| tools.exec.allowlist.iter().filter_map(Entry::new).collect();
        let own = config.agents.entries.iter().map(|(id, it)| (id.clone(), compile(&it.tools)));
        Self { shared: compile(&config.tools), own: own.collect() }
    }

    /// Every program of a chain or a pipe must pass by itself.
    pub fn cover(&self, config: &Config, agent: &AgentId, command: &CommandLine) -> bool {
        let entries = || self.own.get(agent).into_iter().flatten().chain(&self.shared);
        let safe_bins = config.exec(agent, |exec| exec.safe_bins.as_deref());
        let passes = |program| {
            entries().any(|entry| entry.allows(program)) || filters::is_safe(safe_bins, program)
        };
        command.programs.as_ref().is_some_and(|all| !all.is_empty() && all.iter().all(passes))
    }
}

impl Entry {
    fn new(AllowedProgram { pattern, arg_pattern }: &AllowedProgram) -> Option<Self> {
        Some(Self {
            program: program_pattern(pattern).ok()?,
            is_path: pattern.contains('/'),
            arguments: arg_pattern.as_deref().map(argument_pattern).transpose().ok()?,
        })
    }

    fn allows(&self, program: &Program) -> bool {
        let is_named = if self.is_path {
            program.path.as_ref().is_some_and(|path| self.program.is_match(path))
        } else {
            !program.name.contains('/') && self.program.is_match(&program.name)
        };
        is_named
            && match &self.arguments {
                // The shell would change the arguments after they were checked.
                Some(pattern) => !program.expands && pattern.is_match(&program.arguments.join(" ")),
                // To allow a shell with any arguments would be to allow everything.
                None => !program.launches,
            }
    }
}

#[cfg(test)]
mod tests {
    use clawtrail_awkward::cases;

    use super::*;

    #[test]
    fn only_a_double_star_reaches_into_another_folder() {
        cases(200, |dice| {
            let pattern = format!("/bin/{}", dice.join(&["*", "?", "a", "{a,b}", "{", "é"]));
            let Ok(glob) = program_pattern(&pattern) else { return };
            let deeper = format!("/bin/{}/{}", dice.join(&["a", "b"]), dice.join(&["a", "b"]));
            assert!(pattern.contains("**") || !glob.is_match(&deeper), "{pattern} {deeper}");
        });
    }

    #[test]
    fn no_pattern_is_too_much_to_compile() {
        assert!(program_pattern(&"*a".repeat(200_000)).unwrap_err().contains("over 1024 bytes"));
        for unit in ["?", "*a", "/**", "[!é]"] {
            assert!(program_pattern(&unit.repeat(PATTERN_BYTES_MAX / unit.len())).is_ok());
        }
        for depth in [BRACES_MAX, BRACES_MAX + 1, 100] {
            let nested = format!("{}b{}", "{a,*".repeat(depth), "}".repeat(depth));
            assert_eq!(program_pattern(&nested).is_ok(), depth <= BRACES_MAX);
        }
    }
}
