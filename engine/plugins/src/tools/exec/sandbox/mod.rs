//! Bubblewrap, Docker and Podman. There is no way from here to running a command on the host.

mod bubblewrap;
mod choice;
mod container;
mod covers;
mod engine;
mod limits;
mod off_limits;
mod programs;

use std::ffi::OsString;
use std::path::PathBuf;

use clawtrail_sdk::Bounds;
use clawtrail_sdk::schemas::Place;
use clawtrail_sdk::schemas::step::ToolError;

use self::choice::Choices;
use self::covers::Covers;
use self::engine::{Engine, EngineKind};
use self::limits::Limits;
use self::programs::Programs;
use super::output::{Ending, Finished};
use super::process::{self, Job};
use super::view::View;

pub struct Sandboxes {
    own_folder: PathBuf,
    programs: Programs,
    choices: Choices,
}

/// A sandbox that has been seen to work, and the limits for it.
pub struct Chosen {
    backend: Backend,
    limits: Limits,
}

#[derive(Clone)]
enum Backend {
    Bubblewrap(PathBuf),
    Container { engine: Engine, image: String, user: Vec<String> },
}

impl Chosen {
    pub fn place(&self) -> Place {
        match &self.backend {
            Backend::Bubblewrap(_) => Place::Bubblewrap,
            Backend::Container { engine, .. } => engine.kind.place(),
        }
    }
}

impl Sandboxes {
    pub fn new(
        own_folder: PathBuf,
        variables: impl IntoIterator<Item = (OsString, OsString)>,
    ) -> Self {
        let own_folder = std::path::absolute(&own_folder).unwrap_or(own_folder);
        Self { own_folder, programs: Programs::new(variables), choices: Choices::default() }
    }

    pub fn check_folder(&self, view: &View, bounds: &Bounds) -> Result<(), ToolError> {
        off_limits::check(&view.folder, bounds.off_limits.iter().chain([&self.own_folder]))
    }

    /// An error means that the command never started, and says why.
    pub async fn run(
        &self,
        chosen: &Chosen,
        job: &Job,
        bounds: &Bounds,
    ) -> Result<Finished, String> {
        let outcome = self.launch(chosen, job, bounds).await;
        if outcome.is_err() {
            self.choices.forget(bounds.sandbox.as_ref());
        }
        outcome
    }

    async fn launch(
        &self,
        chosen: &Chosen,
        job: &Job,
        bounds: &Bounds,
    ) -> Result<Finished, String> {
        let covers = Covers::make(&job.view, bounds, &self.covers_folder())
            .map_err(|error| format!("the owner's files could not be shielded: {error}"))?;
        let launch = match &chosen.backend {
            Backend::Bubblewrap(program) => {
                let private = bounds.off_limits.iter().chain([&self.own_folder, &job.view.folder]);
                let hidden = off_limits::among_system_paths(private);
                bubblewrap::launch(program, job, &covers, &hidden, &chosen.limits)
            }
            Backend::Container { engine, image, user } => {
                engine
                    .note_use()
                    .map_err(|error| format!("its use could not be noted: {error}"))?;
                container::launch(engine, image, user, job, &covers, &chosen.limits)
            }
        };
        tokio::select! {
            finished = process::run(launch, job) => finished,
            () = covers.lifted() => {
                let (output, complaints) = Default::default();
                Ok(Finished { output, ending: Ending::Uncovered, complaints })
            }
        }
    }

    /// Removes what a crash left behind.
    pub async fn sweep(&self) {
        for kind in [EngineKind::Docker, EngineKind::Podman] {
            if kind.was_used(&self.own_folder)
                && let Some(engine) = Engine::find(kind, &self.programs, &self.own_folder)
            {
                engine.sweep().await;
            }
        }
        let _ = std::fs::remove_dir_all(self.covers_folder());
    }

    fn covers_folder(&self) -> PathBuf {
        self.own_folder.join("covers")
    }
}
