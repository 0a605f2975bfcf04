//! Tools that a model can call.

use async_trait::async_trait;
use clawtrail_schemas::step::ToolOutput;
use clawtrail_schemas::{SessionKey, ToolDefinition};

#[async_trait]
pub trait Tool: Send + Sync {
    fn definition(&self) -> ToolDefinition;

    /// A call that a crash cuts off is run again if this is false. If it is true the call is
    /// never repeated, and the model is told that its outcome is unknown.
    fn has_side_effects(&self) -> bool {
        true
    }

    async fn run(&self, call: ToolInvocation<'_>) -> ToolOutput;
}

#[derive(Debug, Clone, Copy)]
pub struct ToolInvocation<'a> {
    pub session: &'a SessionKey,
    /// The same each time this call is run, and different for every other call.
    pub idempotency_key: &'a str,
    /// As the model wrote them, so perhaps not valid JSON.
    pub arguments: &'a str,
}
