// The work that an event is part of, as a tree.

/** @import { Child, LostOption, Setting, Visit, Why, WhyStep } from "../types.js" */

import { el, fill } from "../dom.js";
import { duration, moment, spelled } from "../format.js";
import { address, button, problemLine, sentence, sessionLink, tag } from "../parts.js";

const RELATIONS = { cause: "led to it", subject: "this event", effect: "came of it", beside: "" };

/**
 * @param {Visit} visit
 * @param {number} seq
 * @param {{ open: (seq: number) => void, close: () => void }} panels
 */
export function whyPanel({ rpc }, seq, { open, close }) {
  const { line, attempt } = problemLine();
  const body = el("div", "");
  const title = `Why event ${seq}?`;
  const travel = el("a", { href: address("travel", { at: seq }) }, "The state then");
  const panel = el(
    "section",
    { class: "card padded why", "aria-label": title, tabindex: "-1" },
    el("div", "bar", el("h2", "grow", title), travel, button("Close", close)),
    line,
    body,
  );
  panel.onkeydown = (event) => event.key === "Escape" && close();
  attempt(async () => {
    const why = await rpc.call("events.why", { seq });
    const began = Date.parse(why.steps[0].at);
    fill(body, tree(why.steps, { began, open }), caveats(why));
    const subject = body.querySelector(".subject")?.getBoundingClientRect().top ?? 0;
    panel.scrollTop = subject - panel.getBoundingClientRect().top - panel.clientHeight * 0.6;
  });
  return panel;
}

/**
 * @param {WhyStep[]} steps
 * @param {{ began: number, open: (seq: number) => void }} context
 * @returns {Child}
 */
function tree(steps, context) {
  const items = steps.map((step, index) => {
    const isElsewhere =
      step.session !== steps.slice(0, index).findLast((it) => it.session)?.session;
    return el(
      "li",
      `step ${step.relation}`,
      heading(step, context),
      el("p", "", sentence(step)),
      isElsewhere && step.session && note("in", sessionLink(step.session)),
      step.grounds?.rules.map((rule) => note("rule", setting(rule))),
      step.grounds?.lost.map(lost),
      step.relation === "subject" && facts(step),
      step.subagent && tree(step.subagent, context),
    );
  });
  return el("ol", "tree", items);
}

/**
 * @param {WhyStep} step
 * @param {{ began: number, open: (seq: number) => void }} context
 */
function heading({ seq, at, type, relation }, { began, open }) {
  const link = el("a", { href: address("timeline", { why: seq }) }, String(seq));
  link.onclick = (event) => {
    event.preventDefault();
    open(seq);
  };
  const after = `+${duration(Date.parse(at) - began)}`;
  const time = el("time", { class: "faint", title: moment(at) }, after);
  return el("div", "bar", link, tag(type), el("span", "faint grow", RELATIONS[relation]), time);
}

/** @param {WhyStep} step */
function facts({ data }) {
  const json = el("pre", "command", JSON.stringify(data, null, 2));
  return el("details", "note", el("summary", "", "Its facts"), json);
}

/** @param {LostOption} option */
function lost(option) {
  switch (option.kind) {
    case "binding": {
      const why = option.differs ? `its ${option.differs} differs` : "another comes first";
      return note("lost", setting(option), `, as ${why}`);
    }
    case "replaced":
      return note("was", setting(option));
    case "key":
      return note("passed over", `${option.profile ?? option.model}: ${spelled(option.reason)}`);
  }
}

/** @param {Setting} rule */
function setting({ path, value }) {
  const text = value === undefined ? `${path} is unset` : `${path} = ${JSON.stringify(value)}`;
  return el("code", "", text);
}

/**
 * @param {string} label
 * @param {...Child} text
 */
const note = (label, ...text) => el("p", "note", `${label} `, text);

/** @param {Why} why */
function caveats({ missing, truncated, unfinished }) {
  const texts = [
    missing && `The causes go back to event ${missing}, which is not here.`,
    truncated && "This is part of a larger piece of work. Open another event to see more.",
    unfinished && "The work had not ended where the log does.",
  ];
  return texts.map((text) => (text ? el("p", "note", text) : false));
}
