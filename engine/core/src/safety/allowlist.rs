//! The programs that run without asking.

use clawtrail_schemas::config::{AllowedProgram, Config, Tools};
use clawtrail_schemas::{AgentId, CommandLine, Program};
use foldhash::HashMap;
use globset::{GlobBuilder, GlobMatcher};
use regex::Regex;

use super::filters;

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
