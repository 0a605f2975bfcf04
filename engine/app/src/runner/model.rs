//! One call to a model: hand the content that the core named to the provider.

use std::sync::Arc;

use clawtrail_core::request::Ask;
use clawtrail_core::{Identifiers, ModelCall};
use clawtrail_schemas::Content;
use clawtrail_schemas::events::FailureReason;
use clawtrail_schemas::step::{ModelError, ModelReply};
use clawtrail_sdk::{ModelRequest, TokenSink};

use super::Inputs;
use crate::plugins::Plugins;

/// With this limit, no reply can make a commit fail.
const REPLY_BYTES_MAX: usize = 8 * 1024 * 1024;

pub(super) async fn call(
    plugins: &Plugins,
    call: &ModelCall,
    mut inputs: Inputs,
    tokens: TokenSink<'_>,
) -> Result<(ModelReply, Identifiers), ModelError> {
    let unusable = |detail: String| ModelError::new(FailureReason::Format, detail);
    let prompt = inputs.pop().flatten();
    let Some(Content::Prompt(prompt)) = prompt.as_deref() else {
        return Err(unusable(format!("the prompt of event {} has been erased", call.prompt)));
    };
    let contents = || inputs.iter().map(|content| content.as_ref().map(Arc::as_ref));

    // A call with no key would be refused, and that would be held against the key everywhere.
    let (name, profile) = (call.model.provider(), &call.profile);
    let mut profiles = plugins.provider_rules.get(name).into_iter().flat_map(|it| &it.profiles);
    let provider = plugins.providers.get(name).filter(|_| profiles.any(|it| it.id == *profile));
    let provider = provider.ok_or_else(|| {
        unusable(format!("the key {profile} is not configured in the process that ran the call"))
    })?;
    let request = ModelRequest {
        model: call.model.model(),
        credential: plugins.credentials.get(profile),
        prompt,
        messages: &call.ask.messages(&call.model, contents()),
        is_continued: matches!(call.ask, Ask::Reply { .. }),
        output_tokens_max: call.output_tokens_max,
        silence_max: call.silence_max,
    };
    let completing = provider.complete(request, tokens);
    let reply = match call.timeout {
        None => completing.await?,
        Some(timeout) => {
            let late = |_| ModelError::new(FailureReason::Timeout, "the call took too long");
            tokio::time::timeout(timeout, completing).await.map_err(late)??
        }
    };
    if reply.bytes() > REPLY_BYTES_MAX {
        let detail = format!("the reply was over {REPLY_BYTES_MAX} bytes");
        return Err(ModelError::new(FailureReason::BadResponse, detail));
    }
    Ok((reply, call.ask.identifiers(contents())))
}
