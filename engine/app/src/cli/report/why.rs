//! The work that an event is part of, drawn as a tree.

use clawtrail_schemas::rpc::{Grounds, LostOption, Relation, Setting, WhyStep, WhyView};
use clawtrail_schemas::{Seq, SessionKey, Timestamp};
use serde_json::Value;

use crate::describe;

const LEGEND: &str = "◆ this event   ● led to it   ○ came of it   ├ alongside";
const VALUE_CHARS_MAX: usize = 160;

pub(in crate::cli) fn lines(why: &WhyView) -> Vec<String> {
    let all = why.all_steps();
    let subject = all.iter().find(|step| step.seq == why.seq);
    let (Some(first), Some(subject)) = (all.first(), subject) else { return Vec::new() };
    let mut tree = Tree { began: first.at, last_time: None, rows: Vec::new() };
    tree.draw(&why.steps, "", None);

    let mut lines = vec![
        format!("Event {}, {}, at {}", why.seq, subject.kind, describe::local_time(subject.at)),
        String::new(),
    ];
    lines.extend(tree.aligned());
    lines.extend([String::new(), LEGEND.to_owned()]);
    lines.extend(caveats(why));
    lines
}

fn caveats(why: &WhyView) -> impl Iterator<Item = String> {
    let missing = |seq| format!("The causes go back to event {seq}, which is not here.");
    let truncated = "This is part of a larger piece of work. \
        Ask why of another of its events to see the part around that one.";
    let caveats = [
        why.missing.map(missing),
        why.truncated.then(|| truncated.to_owned()),
        why.unfinished.then(|| "The work had not ended where the log does.".to_owned()),
    ];
    caveats.into_iter().flatten()
}

struct Tree {
    began: Timestamp,
    last_time: Option<Timestamp>,
    rows: Vec<Row>,
}

#[derive(Default)]
struct Row {
    seq: Option<Seq>,
    /// Blank if it is that of the row before.
    time: String,
    text: String,
}

impl Tree {
    /// `session` is the one that the steps are known to be in, so that it need not be said.
    fn draw<'a>(&mut self, steps: &'a [WhyStep], rails: &str, mut session: Option<&'a SessionKey>) {
        for step in steps {
            let fork = if step.subagent.is_empty() { "" } else { "─╮" };
            let words = step.words.as_ref().map(describe::quoted).unwrap_or_default();
            let config = step.grounds.as_ref().and_then(|grounds| grounds.config);
            let config = config.map(|config| format!(" (config {config})")).unwrap_or_default();
            let (mark, summary) = (mark(step.relation), &step.summary);
            let text = format!("{rails}{mark}{fork} {summary}{config}{words}");
            let time = self.time(step.at);
            self.rows.push(Row { seq: Some(step.seq), time, text });

            let mut notes = Vec::new();
            if let Some(key) = step.session.as_ref().filter(|key| session != Some(key)) {
                notes.push(format!("in    {key}"));
                session = Some(key);
            }
            notes.extend(step.grounds.iter().flat_map(|grounds| explain(grounds, step)));
            let inner = format!("{rails}│ ");
            let rails =
                if step.subagent.is_empty() { inner.clone() } else { format!("{inner}│ ") };
            let row = |note| Row { text: format!("{rails}  {note}"), ..Row::default() };
            self.rows.extend(notes.into_iter().map(row));
            self.draw(&step.subagent, &inner, None);
        }
    }

    fn time(&mut self, at: Timestamp) -> String {
        if self.last_time.replace(at) == Some(at) {
            return String::new();
        }
        format!("+{}", describe::duration(at.since(self.began)))
    }

    fn aligned(&self) -> Vec<String> {
        let seq = |row: &Row| row.seq.map(|seq| seq.to_string()).unwrap_or_default();
        let seq_width = self.rows.iter().map(|row| seq(row).len()).max().unwrap_or(0);
        let time_width = self.rows.iter().map(|row| row.time.len()).max().unwrap_or(0);
        let line = |row: &Row| {
            format!("{:>seq_width$}  {:>time_width$}  {}", seq(row), row.time, row.text)
        };
        self.rows.iter().map(line).collect()
    }
}

fn mark(relation: Relation) -> char {
    match relation {
        Relation::Cause => '●',
        Relation::Subject => '◆',
        Relation::Effect => '○',
        Relation::Beside => '├',
    }
}

fn explain(Grounds { rules, lost, .. }: &Grounds, step: &WhyStep) -> Vec<String> {
    let mut notes: Vec<_> = rules.iter().map(|rule| format!("rule  {}", setting(rule))).collect();
    notes.extend(lost.iter().map(|option| match option {
        LostOption::Binding { setting: Setting { path, value }, differs } => {
            let why = differs.as_ref().map(|key| format!("its {key} differs"));
            let why = why.unwrap_or("another comes first".to_owned());
            format!("lost  {path}, as {why}: {}", value.as_ref().map(brief).unwrap_or_default())
        }
        LostOption::Replaced(earlier) => format!("was   {}", setting(earlier)),
        LostOption::Key(attempt) => format!("lost  {}", describe::passed_over(attempt, step.at)),
    }));
    notes
}

fn setting(Setting { path, value }: &Setting) -> String {
    match value {
        Some(value) => format!("{path} = {}", brief(value)),
        None => format!("{path} is unset"),
    }
}

fn brief(value: &Value) -> String {
    describe::start_of(&as_in_a_config(value), VALUE_CHARS_MAX)
}

/// Without quotes around its keys, as people write JSON5.
fn as_in_a_config(value: &Value) -> String {
    let Value::Object(keys) = value else { return value.to_string() };
    let keys = keys.iter().map(|(key, value)| format!("{key}: {}", as_in_a_config(value)));
    format!("{{{}}}", Vec::from_iter(keys).join(", "))
}
