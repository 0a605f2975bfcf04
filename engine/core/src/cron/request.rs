//! What a job is to be, given what it was and what is asked.

use clawtrail_projections::Job;
use clawtrail_schemas::events::{JobDelivery, JobSpec, Maker, Overrides};
use clawtrail_schemas::rpc::{DeliveryMode, DeliveryRequest, JobRequest, PayloadKind};
use clawtrail_schemas::{
    ChannelId, JobId, JobWords, ModelRef, Origin, PeerKind, SessionKey, TEXT_BYTES_MAX,
};

use super::{Asker, rule, timing};
use crate::route::Target;
use crate::trail::Trail;
use crate::{Rules, delivery};

const NAME_CHARS_MAX: usize = 200;
/// Of a job's text, where that stands in for a name.
const NAME_FROM_TEXT_CHARS: usize = 40;
const URL_BYTES_MAX: usize = 4_096;

pub(super) struct Wanted {
    pub spec: JobSpec,
    pub words: JobWords,
}

pub(super) fn apply(
    trail: &Trail,
    asker: &Asker,
    id: &JobId,
    job: Option<&Job>,
    request: &JobRequest,
) -> Result<Wanted, String> {
    let (rules, old) = (&trail.engine.rules, job.map(|job| &job.spec));
    let content = job.and_then(|job| trail.content(job.defined));
    let old_words = content.as_ref().and_then(|it| it.job()).cloned().unwrap_or_default();
    let mut words = words(request, &old_words)?;
    let old_schedule = old.map(|it| &it.schedule);
    let schedule = match &request.schedule {
        Some(asked) => timing::schedule(asked, old_schedule, rules.user_zone(), trail.now)?,
        None => old_schedule
            .cloned()
            .ok_or("a job needs a schedule; give one of `at`, `everyMs` and `expr`")?,
    };
    let old_delivery = old.map(|it| it.delivery.clone());
    let delivery = match &request.delivery {
        Some(asked) => delivery(rules, asker, asked, old_delivery, &mut words.webhook)?,
        None => old_delivery.unwrap_or(JobDelivery::Announce(Overrides::default())),
    };
    let payload = request.payload.clone().unwrap_or_default();
    let timeout_seconds = payload.timeout_seconds.or(old.and_then(|it| it.timeout_seconds));
    // Whoever writes its words is its maker. Nobody's edit leaves it with more rights than they have.
    let keeps_maker = |maker: &&Maker| {
        words.text == old_words.text
            && asker.origin.chat == PeerKind::Direct
            && rule::is_still_an_owner(rules, trail.state(), maker)
    };
    let spec = JobSpec {
        schedule,
        session_key: session(rules, asker, id, old, request)?,
        wake_mode: request.wake_mode.or(old.map(|it| it.wake_mode)).unwrap_or_default(),
        delivery: keep_recipient(delivery, old, asker.origin),
        model: model(rules, payload.model.as_deref(), old)?,
        timeout_seconds: timeout_seconds.filter(|seconds| *seconds > 0),
        keep_after_run: request
            .delete_after_run
            .map_or(old.is_some_and(|it| it.keep_after_run), |it| !it),
        active_hours: None,
        maker: old
            .map(|it| &it.maker)
            .filter(keeps_maker)
            .cloned()
            .unwrap_or_else(|| maker(asker.origin)),
    };
    Ok(Wanted { spec, words })
}

fn maker(origin: &Origin) -> Maker {
    let Origin { reply_to: address, chat, within, .. } = origin.clone();
    Maker { by: origin.actor(), address, chat, within }
}

fn words(request: &JobRequest, old: &JobWords) -> Result<JobWords, String> {
    let text = request.text().unwrap_or(&old.text);
    if text.trim().is_empty() {
        return Err("a job needs a message, which says what the agent is to do".to_owned());
    }
    if text.len() > TEXT_BYTES_MAX {
        return Err(format!("the message is over {TEXT_BYTES_MAX} bytes; shorten it"));
    }
    let on_one_line = |text: &str| text.split_whitespace().collect::<Vec<_>>().join(" ");
    let name = match on_one_line(request.name.as_ref().unwrap_or(&old.name)) {
        name if name.is_empty() => on_one_line(text).chars().take(NAME_FROM_TEXT_CHARS).collect(),
        name if name.chars().count() <= NAME_CHARS_MAX => name,
        _ => return Err(format!("the name is over {NAME_CHARS_MAX} characters; shorten it")),
    };
    Ok(JobWords { name, text: text.clone(), webhook: old.webhook.clone() })
}

fn model(
    rules: &Rules,
    asked: Option<&str>,
    old: Option<&JobSpec>,
) -> Result<Option<ModelRef>, String> {
    let unknown = || "the config names no such model; leave the model out".to_owned();
    match asked.map(str::trim) {
        None => Ok(old.and_then(|it| it.model.clone())),
        Some("") => Ok(None),
        Some(name) => rules.find_model(name).map(Some).ok_or_else(unknown),
    }
}

fn session(
    rules: &Rules,
    asker: &Asker,
    id: &JobId,
    old: Option<&JobSpec>,
    request: &JobRequest,
) -> Result<SessionKey, String> {
    let fixed = old.map(|it| it.session_key.agent()).or(asker.session.map(SessionKey::agent));
    let agent = request.agent_id.clone().or(fixed.clone());
    let resolve = |name| {
        Target::parse(agent.clone(), name)?.resolve(rules).map_err(|reason| reason.to_string())
    };
    let is_event =
        request.payload.as_ref().is_some_and(|it| it.kind == Some(PayloadKind::SystemEvent));
    let target = request.session_target.as_ref().map(|it| it.trim().to_lowercase());
    let session = match (target.as_deref(), old) {
        (None, Some(old)) => SessionKey::new(&resolve(None)?.agent(), old.session_key.rest()),
        (None, None) if is_event => resolve(None)?,
        (Some("main"), _) => resolve(None)?,
        (None | Some("isolated"), _) => id.session(&resolve(None)?.agent()),
        (Some("current"), _) => asker
            .session
            .cloned()
            .ok_or("there is no current session here; name one as session:<key>")?,
        (Some(other), _) => {
            let choices = "the session is isolated, main, current or session:<key>";
            resolve(Some(other.strip_prefix("session:").ok_or(choices)?))?
        }
    };
    if fixed.is_some_and(|agent| agent != session.agent()) {
        return Err("a job cannot go to another agent; add a new one for that agent".to_owned());
    }
    let is_anothers =
        session.rest().starts_with("cron:") && session != id.session(&session.agent());
    if session.is_subagent() || is_anothers {
        return Err("that session is a subagent's or another job's; choose another".to_owned());
    }
    Ok(session)
}

fn delivery(
    rules: &Rules,
    asker: &Asker,
    asked: &DeliveryRequest,
    old: Option<JobDelivery>,
    webhook: &mut Option<String>,
) -> Result<JobDelivery, String> {
    let to = asked.to.as_ref().map(|to| to.as_str().trim()).filter(|to| !to.is_empty());
    let is_posting = old == Some(JobDelivery::Webhook) && asked.channel.is_none();
    let old_url = webhook.take();
    match asked.mode.unwrap_or(if is_posting {
        DeliveryMode::Webhook
    } else {
        DeliveryMode::Announce
    }) {
        DeliveryMode::None => Ok(JobDelivery::None),
        // A model's commands have no network, and this would be a way round that.
        DeliveryMode::Webhook if asker.session.is_some() => {
            Err("only an operator can set a webhook, with `clawtrail cron edit`".to_owned())
        }
        DeliveryMode::Webhook => {
            *webhook = Some(checked_url(to.or(old_url.as_deref()).unwrap_or_default())?);
            Ok(JobDelivery::Webhook)
        }
        DeliveryMode::Announce => {
            let old =
                if let Some(JobDelivery::Announce(old)) = old { old } else { Overrides::default() };
            recipient(rules, asker.origin, asked, to, old).map(JobDelivery::Announce)
        }
    }
}

fn checked_url(text: &str) -> Result<String, String> {
    let url = url::Url::parse(text).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    match url.filter(|_| text.len() <= URL_BYTES_MAX) {
        None => Err("a webhook needs an address that starts with http:// or https://".to_owned()),
        Some(url) if url.password().is_some() || !url.username().is_empty() => {
            Err("the log would keep the login in that address; use cron.webhookToken".to_owned())
        }
        Some(url) => Ok(url.into()),
    }
}

fn recipient(
    rules: &Rules,
    origin: &Origin,
    asked: &DeliveryRequest,
    to: Option<&str>,
    old: Overrides,
) -> Result<Overrides, String> {
    // An id means nothing on another channel, nor a thread in another chat.
    let old = if asked.channel.is_none() || asked.channel == old.channel {
        old
    } else {
        Overrides::default()
    };
    let to = to.map(str::parse).transpose().map_err(|error| format!("in `to`, {error}"))?;
    let mut wanted = Overrides {
        channel: asked.channel.clone().or(old.channel),
        account_id: asked.account_id.clone().or(old.account_id),
        thread_id: asked.thread_id.clone().or(old.thread_id.filter(|_| to.is_none())),
        to: to.or(old.to),
    };
    let known: Vec<_> = rules.surroundings.channels.keys().collect();
    let is_last = wanted.channel.as_ref().is_none_or(ChannelId::is_last);
    if is_last && wanted.to.is_some() {
        let sole = known.first().filter(|_| known.len() == 1);
        let here = known.iter().find(|channel| ***channel == origin.reply_to.channel);
        wanted.channel = Some((*here.or(sole).ok_or("`to` needs a channel; name one")?).clone());
    }
    match (&wanted.channel, &wanted.to) {
        (Some(channel), _) if !is_last && !known.contains(&channel) => {
            let known: Vec<_> = known.into_iter().map(ChannelId::as_str).chain(["last"]).collect();
            Err(format!("the channel {channel} is not set up; use one of {}", known.join(", ")))
        }
        (Some(channel), Some(to)) if delivery::parse_target(channel, to).is_err() => {
            Err("`to` names nobody; give the id of a person or a chat".to_owned())
        }
        _ => Ok(wanted),
    }
}

/// Replies that went to the maker's chat go on doing so, whoever edits the job and from wherever.
fn keep_recipient(delivery: JobDelivery, old: Option<&JobSpec>, editor: &Origin) -> JobDelivery {
    let is_open = delivery == JobDelivery::Announce(Overrides::default());
    let Some(Maker { address, chat, .. }) = old.map(|it| &it.maker).filter(|_| is_open) else {
        return delivery;
    };
    if *address == editor.reply_to {
        return delivery;
    }
    let mut wanted = Overrides::from(address.clone());
    match (address.channel == ChannelId::WEBCHAT, chat) {
        (true, _) => wanted = Overrides { channel: Some(ChannelId::LAST), ..Overrides::default() },
        (false, PeerKind::Direct) => {}
        (false, kind) => wanted.to = format!("{}:{}", kind.as_str(), address.to).parse().ok(),
    }
    JobDelivery::Announce(wanted)
}
