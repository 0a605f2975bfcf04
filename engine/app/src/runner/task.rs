//! The steps that may run away from the gateway, and how they end.

use clawtrail_core::{
    Command, Examination, Examined, Identifiers, ModelCall, StepRef, ToolRun, Work,
};
use clawtrail_schemas::Seq;
use clawtrail_schemas::events::FailureReason;
use clawtrail_schemas::step::{ModelError, ModelReply, ToolError, ToolOutput};
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) enum Task {
    Model(ModelCall),
    Examine(Examination),
    Tool(ToolRun),
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) enum Outcome {
    Model(Result<(ModelReply, Identifiers), ModelError>),
    Examined(Result<Examined, ToolError>),
    Tool(ToolOutput),
    /// Nothing was done, so another runner may have it.
    Declined,
}

impl Task {
    pub fn of(work: Work) -> Option<Self> {
        match work {
            Work::CallModel(call) => Some(Self::Model(call)),
            Work::Examine(examination) => Some(Self::Examine(examination)),
            Work::RunTool(run) => Some(Self::Tool(run)),
            _ => None,
        }
    }

    pub fn step(&self) -> StepRef {
        let (Self::Model(ModelCall { session, step, .. })
        | Self::Examine(Examination { run: ToolRun { session, step, .. }, .. })
        | Self::Tool(ToolRun { session, step, .. })) = self;
        StepRef { session: session.clone(), step: *step }
    }

    /// The events whose content it needs.
    pub fn positions(&self) -> Vec<Seq> {
        match self {
            Self::Model(call) => [call.ask.positions(), vec![call.prompt]].concat(),
            Self::Examine(examination) => examination.approved.clone(),
            Self::Tool(_) => Vec::new(),
        }
    }

    pub fn model_call(&self) -> Option<&ModelCall> {
        let Self::Model(call) = self else { return None };
        Some(call)
    }

    /// `reason` counts only for a model call.
    pub fn failure(&self, reason: FailureReason, why: String) -> Outcome {
        match self {
            Self::Model(_) => Outcome::Model(Err(ModelError::new(reason, why))),
            Self::Examine(_) => Outcome::Examined(Err(why.into())),
            Self::Tool(_) => Outcome::Tool(Err(why.into())),
        }
    }
}

impl Outcome {
    pub fn into_command(self, of: StepRef) -> Command {
        let StepRef { session, step } = of;
        match self {
            Self::Model(Ok((reply, identifiers))) => {
                Command::ModelDone { session, step, result: Ok(reply), identifiers }
            }
            Self::Model(Err(error)) => Command::ModelDone {
                session,
                step,
                result: Err(error),
                identifiers: Default::default(),
            },
            Self::Examined(result) => Command::ToolExamined { session, step, result },
            Self::Tool(output) => Command::ToolDone { session, step, output },
            Self::Declined => Command::Decline(StepRef { session, step }),
        }
    }

    pub(super) fn text_from_outside(&mut self) -> Option<&mut String> {
        match self {
            Self::Tool(Ok(text)) => Some(text),
            Self::Tool(Err(error)) | Self::Examined(Err(error)) => Some(&mut error.text),
            Self::Model(Err(error)) => Some(&mut error.detail),
            Self::Model(Ok(_)) | Self::Examined(Ok(_)) | Self::Declined => None,
        }
    }
}
