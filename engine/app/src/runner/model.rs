//! One call to a model: fetch the content that the core named, and hand it to the provider.

use std::sync::Arc;

use clawtrail_core::request::Ask;
use clawtrail_core::{Identifiers, ModelCall};
use clawtrail_schemas::Content;
use clawtrail_schemas::events::FailureReason;
use clawtrail_schemas::step::{ModelError, ModelReply};
use clawtrail_sdk::ModelRequest;

use super::Steps;

/// With this limit, no reply can make a commit fail.
const REPLY_BYTES_MAX: usize = 8 * 1024 * 1024;

impl Steps {
    pub(super) async fn call_model(
        &self,
        call: &ModelCall,
    ) -> Result<(ModelReply, Identifiers), ModelError> {
        let unusable = |detail: String| ModelError::new(FailureReason::Format, detail);
        let mut positions = call.ask.positions();
        positions.push(call.prompt);
        let mut contents =
            self.fetch(&positions).await.map_err(|error| unusable(error.to_string()))?;
        let prompt = contents.pop().flatten();
        let Some(Content::Prompt(prompt)) = prompt.as_deref() else {
            return Err(unusable(format!("the prompt of event {} has been erased", call.prompt)));
        };
        let contents = || contents.iter().map(|content| content.as_ref().map(Arc::as_ref));

        let plugins = self.plugins.get();
        let provider = plugins.providers.get(call.model.provider());
        let provider =
            provider.ok_or_else(|| unusable("its provider is not configured".to_owned()))?;
        let credential = plugins.credentials.get(&call.profile);
        let request = ModelRequest {
            model: call.model.model(),
            credential,
            prompt,
            messages: &call.ask.messages(&call.model, contents()),
            is_continued: matches!(call.ask, Ask::Reply { .. }),
            output_tokens_max: call.output_tokens_max,
            silence_max: call.silence_max,
        };
        let tokens =
            |delta: &str| call.audience.into_iter().for_each(|run| self.runs.stream(run, delta));
        let completing = provider.complete(request, &tokens);
        let result = match call.timeout {
            None => completing.await,
            Some(timeout) => {
                let late = |_| ModelError::new(FailureReason::Timeout, "the call took too long");
                tokio::time::timeout(timeout, completing).await.map_err(late).flatten()
            }
        };

        match result {
            Ok(reply) if reply.bytes() > REPLY_BYTES_MAX => {
                let detail = format!("the reply was over {REPLY_BYTES_MAX} bytes");
                Err(ModelError::new(FailureReason::BadResponse, detail))
            }
            Ok(reply) => Ok((reply, call.ask.identifiers(contents()))),
            Err(error) => Err(error),
        }
    }
}
