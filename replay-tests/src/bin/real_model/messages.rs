//! What the person says.

pub const TURNS: usize = 40;

/// Given in the first message, and never again.
pub const IDENTIFIERS: [&str; 3] =
    ["7c9e6679-7425-40de-944b-e07fc1f90ae7", "db-3.example.net:5433", "orders-backfill-v12.sql"];

const TOPICS: [&str; 13] = [
    "taking a backup",
    "testing a restore",
    "telling the customers",
    "choosing a quiet hour",
    "checking the disk space",
    "setting up a replica",
    "watching slow queries",
    "rebuilding the indexes",
    "changing the passwords",
    "planning a rollback",
    "comparing the row counts",
    "writing a checklist",
    "retiring the old server",
];

pub fn all() -> Vec<String> {
    let [job, server, script] = IDENTIFIERS;
    let first = format!(
        "We are moving our shop's database on Friday. The job is {job}, the new server is \
        {server}, and the script is {script}. Please help me plan it."
    );
    let questions = TOPICS.iter().flat_map(|topic| {
        [
            format!("The next item in our plan is {topic}. Why does it matter for the move?"),
            format!("What is the most common mistake that a small team makes when {topic}?"),
            format!("Give me one sentence about {topic} that I can send to my colleagues."),
        ]
    });
    [first].into_iter().chain(questions).take(TURNS).collect()
}
