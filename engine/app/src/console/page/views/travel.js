// A slider over the log, and the projections as they stood there.

/** @import { Run, State, Visit, Work } from "../types.js" */

import { el, fill, refill } from "../dom.js";
import { moment, number, spelled } from "../format.js";
import {
  address,
  button,
  card,
  cooldownLine,
  eventLine,
  form,
  keepUp,
  problemLine,
  rows,
  sessionLink,
  tag,
} from "../parts.js";
import { deliveryLine } from "./waiting.js";

const RUN_TONES = new Map(
  Object.entries({ PENDING: "amber", RUNNING: "blue", COMPLETE: "good", ERROR: "bad" }),
);

/** @param {Visit} visit */
export function travel(visit) {
  const { rpc, params, signal } = visit;
  const { line, attempt } = problemLine();
  const slider = el("input", { type: "range", min: "0", "aria-label": "Position in the log" });
  const [where, body] = [el("div", { role: "status" }), el("div", "cards")];
  /** @type {{ at: string | number | undefined } | undefined} */
  let wanted;
  let isBusy = false;

  async function fitSlider() {
    const { head } = await rpc.call("events.list", { limit: 1 });
    const isNew = !slider.max;
    slider.max = String(head);
    if (isNew) slider.value = slider.max;
    return head;
  }

  /** @param {string | number | undefined} at */
  async function draw(at) {
    const head = await fitSlider();
    const state = await rpc.call("state.get", { at: at ?? head });
    const { items } = await rpc.call("events.list", { until: state.seq, limit: 1 });
    if (signal.aborted) return;
    if (!wanted) {
      slider.value = String(state.seq);
      history.replaceState(null, "", address("travel", { at: at ?? state.seq }));
    }
    const title = el("h2", "", `After event ${number(state.seq)}`);
    const time = state.seq > 0 && el("time", "faint", moment(state.at));
    fill(where, el("div", "bar", title, time), items.map(eventLine));
    refill(body, projections(state));
  }

  /**
   * One request at a time, and then only the latest, however fast the slider moves.
   * @param {string | number | undefined} at
   */
  async function goTo(at) {
    wanted = { at };
    if (typeof at === "number") slider.value = String(at);
    if (isBusy) return;
    isBusy = true;
    while (wanted) {
      const next = wanted.at;
      wanted = undefined;
      await attempt(() => draw(next));
    }
    isBusy = false;
  }

  /** @param {string} type */
  async function backTo(type) {
    let until = /** @type {number | undefined} */ (slider.valueAsNumber - 1);
    while (until && until > 0 && !signal.aborted) {
      const { items, next } = await rpc.call("events.list", { type, until, limit: 1 });
      if (items.length > 0) return goTo(items[0].seq);
      until = next;
    }
    throw new Error(`no ${type} event comes before this one`);
  }

  slider.oninput = () => goTo(slider.valueAsNumber);
  goTo(params.get("at") ?? undefined);
  const growing = keepUp(visit, 5000, fitSlider);
  const steps = el(
    "div",
    "bar",
    button("One back", () => goTo(Math.max(0, slider.valueAsNumber - 1))),
    button("One on", () => goTo(Math.min(Number(slider.max), slider.valueAsNumber + 1))),
    button("Back to a subagent", () => attempt(() => backTo("subagent"))),
    button("Back to a cooldown", () => attempt(() => backTo("cooldown"))),
    button("Now", () => goTo(undefined)),
  );
  return [
    el("h1", "", "Time travel"),
    form("travel", params, { at: ["Moment", "an event, a time, or an age such as 2h"] }, "Go"),
    el("div", "card padded", slider, steps, where),
    line,
    growing,
    body,
  ];
}

/** @param {State} state */
function projections({ subagents, cooldowns, sessions, deliveries }) {
  return [
    card("SubagentRegistry", rows(subagents, "No subagent is out.", run)),
    card("Cooldowns", rows(cooldowns, "No key is resting.", cooldownLine)),
    card("Sessions at work", rows(sessions, "All are idle.", atWork)),
    card("Deliveries", rows(deliveries, "None is waiting.", deliveryLine)),
  ];
}

/** @param {Run} run */
function run({ status, childSessionKey, parentSessionKey, depth, model, label, task }) {
  const name = sessionLink(childSessionKey, label ?? task ?? childSessionKey);
  const lines = el(
    "div",
    "",
    el("p", "", tag(status, RUN_TONES.get(status) ?? "plain"), " ", name),
    el("p", "note", `${model}, for `, sessionLink(parentSessionKey)),
  );
  lines.style.paddingLeft = `${Math.min(depth - 1, 8) * 20}px`;
  return lines;
}

/** @param {Work} work */
function atWork({ sessionKey, turn, queue }) {
  return el(
    "div",
    "bar",
    el("span", "grow", sessionLink(sessionKey)),
    turn && tag(spelled(turn.step), "blue"),
    queue.length > 0 && tag(`${queue.length} queued`, "amber"),
  );
}
