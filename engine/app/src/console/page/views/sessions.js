// The sessions, and one session's transcript beside a waterfall of its turns.

/** @import { Entry, Session, Span, Turn, Visit } from "../types.js" */

import { el, refill } from "../dom.js";
import { duration, moment, number, spelled } from "../format.js";
import { address, card, form, keepUp, rows, sessionLink, tag, toneOf, whyLink } from "../parts.js";

const TURNS = 20;
const ROLE_TONES = new Map(
  Object.entries({
    user: "plain",
    assistant: "blue",
    tool: "teal",
    subagent: "violet",
    summary: "amber",
  }),
);

/** @param {Visit} visit */
export function sessions(visit) {
  const key = visit.params.get("key");
  return key ? session(visit, key) : directory(visit);
}

/** @param {Visit} visit */
function directory(visit) {
  const body = el("div", "");
  const problem = keepUp(visit, 3000, async () => {
    const listing = await visit.rpc.call("sessions.list");
    refill(body, rows(listing, "Nobody has written to an agent yet.", entry));
  });
  return [
    el("h1", "", "Sessions"),
    form("sessions", visit.params, { key: ["Session", "a key or a name"] }, "Open"),
    problem,
    card("The most recently active", body),
  ];
}

/** @param {Session} session */
function entry({ sessionKey, updatedAt, running, queued, activeSubagents }) {
  return el(
    "div",
    "bar",
    el("span", "grow", sessionLink(sessionKey)),
    running && tag("in a turn", "blue"),
    queued > 0 && tag(`${queued} queued`, "amber"),
    activeSubagents > 0 && tag(`subagents ${activeSubagents}`, "violet"),
    el("time", "faint", moment(updatedAt)),
  );
}

/**
 * @param {Visit} visit
 * @param {string} key
 */
function session(visit, key) {
  const until = visit.params.get("until") ?? undefined;
  const body = el("div", "split");
  const problem = keepUp(visit, until ? 30_000 : 1500, async () => {
    const params = { sessionKey: key, until, limit: TURNS };
    const { turns, next } = await visit.rpc.call("sessions.trace", params);
    const href = address("sessions", { key, until: next });
    refill(
      body,
      turns.length === 0 && el("p", "faint", "It has had no turn."),
      turns.toReversed().map(turn),
      !!next && el("a", { href }, "Earlier turns"),
    );
  });
  const heading = el(
    "div",
    "bar",
    el("h1", "grow", key),
    el("span", "faint", until ? `Turns that began by event ${until}` : "Newest turn first"),
    until && sessionLink(key, "The latest"),
    el("a", { href: address("timeline", { sessionKey: key }) }, "Its events"),
  );
  return [heading, problem, body];
}

/** @param {Turn} turn */
function turn({ messages, spans }) {
  const times = spans.flatMap(({ at, end }) => [Date.parse(at), Date.parse(end?.at ?? at)]);
  const began = Math.min(...times);
  const length = Math.max(...times) - began;
  const scale = spans.length > 0 && [
    el("time", "grow", moment(new Date(began).toISOString())),
    duration(length),
  ];
  // What has not ended needs room to trail off in.
  const width = Math.max(1, length) * (spans.every((span) => span.end) ? 1 : 1.15);
  const waterfall = el(
    "ol",
    { "aria-label": "Steps" },
    spans.map((it) => bar(it, began, width)),
  );
  return el(
    "article",
    "card exchange",
    el("div", "padded transcript", messages.map(said)),
    el("div", "padded", el("div", "bar note", scale), waterfall),
  );
}

/** @param {Entry} entry */
function said({ seq, role, text, calls, images }) {
  const link = whyLink(seq, role);
  link.className = "role";
  return el(
    "div",
    `said ${ROLE_TONES.get(role) ?? "plain"}`,
    link,
    text && el("p", "words", text),
    images?.map((image) => el("p", "note", `${image.mediaType}, ${number(image.bytes)} bytes`)),
    calls?.map((call) => el("pre", "words faint", `${call.name} ${call.arguments}`)),
  );
}

/**
 * @param {Span} span
 * @param {number} began
 * @param {number} width The time that the whole track stands for.
 */
function bar({ seq, at, kind, label, end, childSessionKey }, began, width) {
  const start = Date.parse(at);
  const took = (end ? Date.parse(end.at) : began + width) - start;
  const state = end ? (end.ok ? "" : "failed") : "open";
  const filled = el("div", `fill ${state}`);
  filled.style.left = `${((start - began) / width) * 100}%`;
  filled.style.width = `${(took / width) * 100}%`;

  const link = whyLink(seq, kind);
  link.className = "kind";
  const name = childSessionKey ? sessionLink(childSessionKey, label) : label;
  const outcome = el("span", state, end ? spelled(end.outcome) : "no end seen");
  return el(
    "li",
    `span ${kind} ${toneOf(kind)}`,
    el("span", { class: "name", title: label }, link, " ", name),
    el("div", "track", filled),
    el("span", "faint", outcome, end && ` · ${duration(took)}`),
  );
}
