// What several views are made of.

/** @import { Child, Cooldown, EventSummary, Listing, Visit, Words } from "./types.js" */

import { el, fill } from "./dom.js";
import { complaint, duration, spelled } from "./format.js";

/** By an event's area, or the kind of a span. */
const TONES = new Map(
  Object.entries({
    blue: "model fallback message",
    teal: "tool approval route",
    violet: "subagent spawn announce",
    good: "delivery",
    amber: "compaction context cooldown reset",
    bad: "outage",
  }).flatMap(([tone, areas]) => areas.split(" ").map((area) => [area, tone])),
);
const WENT_WRONG = /\.(failed|refused|dropped|rejected|interrupted|expired|parked|lapsed)$/;

/** @param {string} type */
export function toneOf(type) {
  return WENT_WRONG.test(type) ? "bad" : (TONES.get(type.split(".")[0]) ?? "plain");
}

/**
 * @param {string} text
 * @param {string} tone
 */
export const tag = (text, tone = toneOf(text)) => el("span", `tag ${tone}`, text);

/**
 * @param {string} view
 * @param {Record<string, string | number | undefined>} params
 */
export function address(view, params) {
  const set = Object.entries(params).filter(([, value]) => value !== undefined && value !== "");
  const query = new URLSearchParams(set.map(([name, value]) => [name, String(value)]));
  return set.length > 0 ? `#${view}?${query}` : `#${view}`;
}

/**
 * @param {number} seq
 * @param {...Child} text
 */
export function whyLink(seq, ...text) {
  const href = address("timeline", { until: seq, why: seq });
  return el("a", { href }, text.length > 0 ? text : `event ${seq}`);
}

/** @param {string} key */
export const sessionLink = (key, text = key) =>
  el("a", { href: address("sessions", { key }) }, text);

/**
 * @param {string} label
 * @param {(event: MouseEvent) => void} press
 */
export function button(label, press) {
  const made = el("button", { type: "button" }, label);
  made.onclick = press;
  return made;
}

/**
 * Leads to the view, with a param for each field.
 * @param {string} view
 * @param {URLSearchParams} params
 * @param {Record<string, [label: string, hint: string]>} fields
 * @param {string} verb
 */
export function form(view, params, fields, verb) {
  const inputs = Object.entries(fields).map(([name, [label, placeholder]]) => {
    const value = params.get(name) ?? "";
    return el("label", "", label, el("input", { name, placeholder, value, autocapitalize: "off" }));
  });
  const made = el("form", "bar", inputs, el("button", "primary", verb));
  made.onsubmit = (event) => {
    event.preventDefault();
    const typed = [...new FormData(made)].map(([name, value]) => [name, String(value).trim()]);
    location.hash = address(view, Object.fromEntries(typed));
  };
  return made;
}

/**
 * @param {string} title
 * @param {...Child} body
 */
export function card(title, ...body) {
  return el("section", { class: "card padded", "aria-label": title }, el("h2", "", title), body);
}

/**
 * @template Item
 * @param {Listing<Item>} listing
 * @param {string} ifEmpty
 * @param {(item: Item) => Child} row
 */
export function rows({ items, more }, ifEmpty, row) {
  if (items.length === 0) return el("p", "faint", ifEmpty);
  const listed = items.map((item) => el("li", "", row(item)));
  return el("ul", "rows", listed, more && el("li", "faint", "There are more than these."));
}

/** @param {{ summary: string, words?: Words }} event */
export function sentence({ summary, words }) {
  const quoted = words?.status === "shown" && [": ", el("q", "words faint", words.text)];
  return [summary, quoted, words?.status === "erased" && [" ", tag("erased")]];
}

/** @param {EventSummary} event */
export const eventLine = (event) => el("p", "", sentence(event), " · ", whyLink(event.seq));

/** @param {Cooldown} key */
export function cooldownLine({ profile, model, resting, reason, remainingMs, seq }) {
  const rest = resting ? `rests for ${duration(remainingMs)} more` : "has rested";
  return el(
    "div",
    "bar",
    tag(spelled(reason), resting ? "amber" : "plain"),
    el("span", "grow", el("code", "", profile), ` ${rest}`, model && `, for ${model}`),
    whyLink(seq),
  );
}

/** A line that is empty until a task that it runs has failed. */
export function problemLine() {
  const line = el("p", { class: "problem", role: "alert" });
  const attempt = async (/** @type {() => Promise<unknown>} */ task) => {
    try {
      await task();
      fill(line);
    } catch (error) {
      if (line.textContent !== complaint(error)) fill(line, complaint(error));
    }
  };
  return { line, attempt };
}

/**
 * Runs a task now, and again after each pause while the view is to be seen.
 * @param {Visit} visit
 * @param {number} pauseMs
 * @param {() => Promise<unknown>} task
 */
export function keepUp({ signal }, pauseMs, task) {
  const { line, attempt } = problemLine();
  const round = async (/** @type {boolean} */ isFirst) => {
    if (signal.aborted) return;
    if (isFirst || !document.hidden) await attempt(task);
    setTimeout(round, pauseMs, false);
  };
  round(true);
  return line;
}
