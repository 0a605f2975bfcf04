//! Who is at the other end of a connection, and what they may do.

use std::collections::BTreeSet;
use std::sync::Arc;

use clawtrail_core::{Operation, Permission};
use clawtrail_schemas::config::Secret;
use clawtrail_schemas::events::{TokenIssued, TokenScope};
use clawtrail_schemas::rpc::{ConnectAuth, ConsoleLink, NewToken};
use clawtrail_schemas::{Digest, TokenName};
use clawtrail_sdk::{Accepted, SubmitError};

use super::Failure;
use crate::gateway::Shared;
use crate::gateway::http::CONSOLE_IS_OFF;

/// So that people and secret scanners know one when they see it.
const TOKEN_PREFIX: &str = "clawtrail_";

#[derive(Clone)]
pub(in crate::gateway) struct Caller {
    pub name: TokenName,
    pub shared: Arc<Shared>,
}

impl Caller {
    pub fn identify(shared: Arc<Shared>, offered: &str) -> Result<Self, Failure> {
        if shared.token.matches(offered) {
            return Ok(Self { name: TokenName::OPERATOR, shared });
        }
        // Digests are public, so the time that it takes to compare them gives nothing away.
        let (tokens, digest) = (shared.named_tokens.get(), digest_of(offered));
        match tokens.iter().find(|(_, token)| token.digest == digest) {
            Some((name, _)) if tokens.is_revoked(name) => {
                Err(Failure::invalid(format!("the token `{name}` has been revoked")))
            }
            Some((name, _)) => Ok(Self { name: name.clone(), shared }),
            None => Err(Failure::invalid("that is not one of this gateway's tokens")),
        }
    }

    pub fn scopes(&self) -> BTreeSet<TokenScope> {
        let is_held = |scope: &TokenScope| self.check(Permission::Scope(*scope)).is_ok();
        TokenScope::ALL.into_iter().filter(is_held).collect()
    }

    pub fn check(&self, permission: Permission) -> Result<(), Failure> {
        let checked = permission.check(&self.name, &self.shared.named_tokens.get());
        checked.map_err(|reason| SubmitError::Refused(reason).into())
    }

    pub async fn revoked(&self) {
        self.shared.named_tokens.until(|tokens| tokens.is_revoked(&self.name)).await;
    }

    pub async fn operate(&self, operation: Operation) -> Result<Accepted, SubmitError> {
        self.shared.writer.operate(self.name.clone(), operation).await
    }

    /// Only for the caller's own token, so that this is no place to guess at others.
    pub fn link_to_console(
        &self,
        ConnectAuth { token }: ConnectAuth,
    ) -> Result<ConsoleLink, Failure> {
        if !self.shared.control_ui.get().enabled {
            return Err(Failure::invalid(CONSOLE_IS_OFF));
        }
        let is_own =
            Self::identify(self.shared.clone(), &token).is_ok_and(|it| it.name == self.name);
        let token = Secret::new(&token).filter(|_| is_own);
        let token =
            token.ok_or_else(|| Failure::invalid("give the token that you connected with"))?;
        Ok(ConsoleLink { code: self.shared.links.add(token) })
    }

    /// The token goes nowhere but into the answer.
    pub async fn issue(
        &self,
        name: TokenName,
        scopes: BTreeSet<TokenScope>,
    ) -> Result<NewToken, SubmitError> {
        let token = format!("{TOKEN_PREFIX}{}", const_hex::encode(rand::random::<[u8; 32]>()));
        let issued =
            TokenIssued { name: name.clone(), scopes: scopes.clone(), digest: digest_of(&token) };
        let Accepted { seq, .. } = self.operate(Operation::IssueToken(issued)).await?;
        Ok(NewToken { name, scopes, token, seq })
    }
}

fn digest_of(token: &str) -> Digest {
    Digest::of(token.as_bytes())
}
