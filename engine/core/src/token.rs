//! Named tokens: issuing one, revoking it, and what its holder may do.

use clawtrail_projections::Tokens;
use clawtrail_schemas::events::{TokenIssued, TokenRevoked, TokenScope, code};
use clawtrail_schemas::{Seq, TokenName};

use crate::trail::{Draft, Trail, Why};

/// What it takes to make a request.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Permission {
    Scope(TokenScope),
    Either(TokenScope, TokenScope),
    /// No scope is enough.
    OwnToken,
}

impl Permission {
    pub const READ: Self = Self::Scope(TokenScope::Read);
    pub const OPERATE: Self = Self::Scope(TokenScope::Operate);
    pub const APPROVE: Self = Self::Scope(TokenScope::Approve);
    /// An approver must see what they are asked, and need not see anything else.
    pub const REVIEW: Self = Self::Either(TokenScope::Approve, TokenScope::Read);

    /// The error says what the token lacks.
    pub fn check(self, name: &TokenName, tokens: &Tokens) -> Result<(), String> {
        if *name == TokenName::OPERATOR {
            return Ok(());
        }
        let Some(token) = tokens.get(name).filter(|token| token.revoked_at.is_none()) else {
            return Err(format!("the token `{name}` is no longer valid; ask for a new one"));
        };
        match self {
            Self::Scope(scope) if token.scopes.contains(&scope) => Ok(()),
            Self::Either(_, other) if token.scopes.contains(&other) => Ok(()),
            Self::Either(scope, _) => Self::Scope(scope).check(name, tokens),
            Self::Scope(scope) => Err(format!(
                "the token `{name}` lacks the scope `{}`; use one that has it",
                code(&scope)
            )),
            Self::OwnToken => Err(format!(
                "that takes the gateway's own token, and not `{name}`; ask whoever runs the gateway"
            )),
        }
    }
}

pub(crate) fn issue(trail: &mut Trail, why: Why, issued: TokenIssued) -> Result<Seq, String> {
    let name = &issued.name;
    if *name == TokenName::OPERATOR {
        return Err(format!("`{name}` is the name of the gateway's own token; choose another"));
    }
    if trail.state().tokens.get(name).is_some() {
        return Err(format!(
            "`{name}` has been given out, and a name is never used twice; choose another"
        ));
    }
    if issued.scopes.is_empty() {
        return Err("a token needs a scope: read, operate or approve".to_owned());
    }
    Ok(trail.emit(Draft::new(why, issued)))
}

pub(crate) fn revoke(trail: &mut Trail, why: Why, name: TokenName) -> Result<Seq, String> {
    let problem = match trail.state().tokens.get(&name) {
        Some(token) if token.revoked_at.is_none() => {
            return Ok(trail.emit(Draft::new(why, TokenRevoked { name })));
        }
        Some(_) => "that token is revoked already",
        None if name == TokenName::OPERATOR => {
            "the gateway's own token cannot be revoked; change CLAWTRAIL_TOKEN or gateway.auth.token"
        }
        None => "no token has that name; `clawtrail tokens list` shows them",
    };
    Err(problem.to_owned())
}
