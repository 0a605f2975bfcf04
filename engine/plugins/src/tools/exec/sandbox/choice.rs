//! Picks a sandbox by running a command in it, when one is first needed.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use clawtrail_sdk::Bounds;
use clawtrail_sdk::schemas::config::{Container, Sandbox, SandboxBackend};
use clawtrail_sdk::schemas::workspace::FileRights;

use super::engine::{Engine, EngineKind};
use super::limits::Limits;
use super::{Backend, Chosen, Sandboxes};
use crate::tools::exec::environment::Environment;
use crate::tools::exec::process::Job;
use crate::tools::exec::view::View;

const DEFAULT_IMAGE: &str = "debian:bookworm-slim";
const BY_PREFERENCE: [SandboxBackend; 3] =
    [SandboxBackend::Docker, SandboxBackend::Podman, SandboxBackend::Bubblewrap];

/// Short, so that a cure takes effect without a restart.
const FAILURE_KEPT: Duration = Duration::from_secs(5);
const TRIAL_WAIT: Duration = Duration::from_secs(30);

/// The settings that decide the choice: the backend and the image.
type Wish = (Option<SandboxBackend>, Option<String>);
/// Locked during a search, so that calls which arrive together share one.
type Slot = Arc<tokio::sync::Mutex<Option<Choice>>>;

#[derive(Default)]
pub struct Choices(Mutex<HashMap<Wish, Slot>>);

struct Choice {
    backend: Result<Backend, String>,
    made: Instant,
}

impl Choices {
    pub fn forget(&self, settings: Option<&Sandbox>) {
        if let Some(settings) = settings {
            self.slots().remove(&wish(settings));
        }
    }

    fn slots(&self) -> MutexGuard<'_, HashMap<Wish, Slot>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn wish(settings: &Sandbox) -> Wish {
    (settings.backend, settings.docker.image.clone())
}

impl Sandboxes {
    /// The error is the cure.
    pub async fn choose(&self, settings: &Sandbox) -> Result<Chosen, String> {
        let limits = Limits::of(&settings.docker)?;
        let slot = self.choices.slots().entry(wish(settings)).or_default().clone();
        let mut slot = slot.lock().await;
        let is_good = |known: &Choice| known.backend.is_ok() || known.made.elapsed() < FAILURE_KEPT;
        let choice = match slot.take().filter(is_good) {
            Some(choice) => choice,
            None => Choice { backend: self.search(settings).await, made: Instant::now() },
        };
        Ok(Chosen { backend: slot.insert(choice).backend.clone()?, limits })
    }

    async fn search(&self, settings: &Sandbox) -> Result<Backend, String> {
        let image = settings.docker.image.as_deref();
        let is_wanted = |kind: &SandboxBackend| settings.backend.is_none_or(|only| only == *kind);
        let mut obstacles = Vec::new();
        let mut has_engine = false;
        for kind in BY_PREFERENCE.into_iter().filter(is_wanted) {
            let found = match kind {
                SandboxBackend::Docker => {
                    self.engine(EngineKind::Docker, image, &mut has_engine).await
                }
                SandboxBackend::Podman => {
                    self.engine(EngineKind::Podman, image, &mut has_engine).await
                }
                // Whoever names an image wants its programs, not the host's.
                SandboxBackend::Bubblewrap if has_engine && image.is_some() => break,
                SandboxBackend::Bubblewrap => self.bubblewrap().await,
            };
            match found {
                Ok(backend) => return Ok(backend),
                Err(obstacle) => obstacles.push(obstacle),
            }
        }
        Err(format!(
            "there is no sandbox to run commands in: {}. The gateway's owner can mend one of \
             these, or set sandbox.mode to `off` to run commands on the host.",
            obstacles.join("; ")
        ))
    }

    async fn bubblewrap(&self) -> Result<Backend, String> {
        let missing = "bubblewrap is not installed (on Linux: `apt install bubblewrap`)";
        let program = self.programs.find("bwrap").ok_or(missing)?;
        self.try_out(Backend::Bubblewrap(program)).await.map_err(|why| {
            format!("bubblewrap, which needs version 0.8 and user namespaces, failed ({why})")
        })
    }

    async fn engine(
        &self,
        kind: EngineKind,
        image: Option<&str>,
        has_engine: &mut bool,
    ) -> Result<Backend, String> {
        let name = kind.name();
        let engine = Engine::find(kind, &self.programs, &self.own_folder)
            .ok_or_else(|| format!("{name} is not installed"))?;
        let user = engine.user_options().await;
        let user = user.map_err(|why| format!("{name} does not answer ({why})"))?;
        *has_engine = true;

        let image = image.unwrap_or(DEFAULT_IMAGE).to_owned();
        if !engine.has_image(&image).await {
            return Err(format!("{name} lacks the image (build it, or `{name} pull {image}`)"));
        }
        let trial = self.try_out(Backend::Container { engine, image, user }).await;
        trial.map_err(|why| format!("{name} cannot run a container ({why})"))
    }

    async fn try_out(&self, backend: Backend) -> Result<Backend, String> {
        let chosen = Chosen { backend, limits: Limits::of(&Container::default())? };
        let bounds = Bounds {
            folder: self.own_folder.join("trial"),
            rights: FileRights::ALL,
            neighbours: Vec::new(),
            off_limits: Vec::new(),
            sandbox: Some(Sandbox::default()),
            timeout: TRIAL_WAIT,
        };
        let view = View::open(&bounds.folder, chosen.place()).map_err(|error| error.text)?;
        let job = Job {
            command: "true".to_owned(),
            workdir: view.top().to_owned(),
            environment: Environment::new(&view, bounds.sandbox.as_ref()),
            timeout: bounds.timeout,
            view,
        };
        let finished = self.launch(&chosen, &job, &bounds).await?;
        finished.into_result().map(|_| chosen.backend).map_err(|error| error.text)
    }
}
