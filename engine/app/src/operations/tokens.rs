//! `clawtrail tokens`, and the methods `tokens.*`.

use clawtrail_core::Operation;
use clawtrail_schemas::TokenName;
use clawtrail_schemas::events::TokenScope;
use clawtrail_schemas::rpc::{Listing, TokenView};
use serde::{Deserialize, Serialize};

use super::limit::Limit;
use super::{Noun, Outcome, Plan, Report, by_json_name};
use crate::log::Log;

#[derive(clap::Subcommand, Serialize, Deserialize)]
pub(crate) enum Tokens {
    /// Make a token, and print it this once
    #[serde(rename = "tokens.add")]
    Add {
        /// Whom it stands for. The log shows it as the actor of all that they do
        name: TokenName,
        /// read, operate or approve; several with commas. None includes another
        #[arg(long = "scope", value_name = "SCOPE", required = true)]
        #[arg(value_delimiter = ',', value_parser = by_json_name::<TokenScope>)]
        scopes: Vec<TokenScope>,
    },
    /// List the named tokens, and then those that are revoked
    #[serde(rename = "tokens.list")]
    List {
        /// At most this many
        #[arg(long, default_value_t)]
        #[serde(default)]
        limit: Limit,
    },
    /// Refuse a token from now on, and close its connections
    #[serde(rename = "tokens.revoke")]
    Revoke {
        /// As `tokens list` prints it
        name: TokenName,
    },
}

impl Noun for Tokens {
    const METHODS: &[&str] = &["tokens.add", "tokens.list", "tokens.revoke"];

    fn plan(self) -> Plan {
        match self {
            Self::Add { name, scopes } => {
                Plan::IssueToken { name, scopes: scopes.into_iter().collect() }
            }
            Self::List { limit } => Plan::read(move |log| list(log, limit)),
            Self::Revoke { name } => Plan::Do(Operation::RevokeToken(name)),
        }
    }
}

async fn list(log: Log, limit: Limit) -> Outcome<Report> {
    let tokens = log.rebuild().await?.state.tokens;
    let views = tokens.iter().map(|(name, token)| TokenView {
        name: name.clone(),
        scopes: token.scopes.clone(),
        issued_at: token.issued_at,
        revoked_at: token.revoked_at,
    });
    let mut views: Vec<_> = views.collect();
    views.sort_by_key(|token| token.revoked_at.is_some());
    Ok(Report::Tokens(Listing::first(limit.get(), views)))
}
