//! Identifiers survive a summary.

mod finding;
mod properties;
mod repairing;

const UUID: &str = "550e8400-e29b-41d4-a716-446655440000";
const HOST: &str = "192.168.1.105:2222";
const FILE: &str = "deploy-config-2026-04-21-v3.yaml";
const COMMIT: &str = "9fceb02d0ae598e95dc970b74767f19372d61af8";

fn owned(identifiers: &[&str]) -> Vec<String> {
    identifiers.iter().map(|identifier| (*identifier).to_owned()).collect()
}
