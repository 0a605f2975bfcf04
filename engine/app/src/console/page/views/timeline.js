// The log, newest first, with `why` beside it.

/** @import { EventSummary, Visit } from "../types.js" */

import { el, fill, refill } from "../dom.js";
import { clock, dayUnlessToday, moment, number } from "../format.js";
import { address, form, keepUp, sentence, tag } from "../parts.js";
import { whyPanel } from "./why.js";

const PAGE = 100;
const PAUSE_MS = 500;
const CHOOSING = `:has(:focus-visible)${matchMedia("(hover: hover)").matches ? ", :hover" : ""}`;
/** @type {Record<string, [string, string]>} */
const FILTERS = {
  type: ["Type", "such as spawn"],
  agentId: ["Agent", "main"],
  sessionKey: ["Session", "a key or a name"],
  since: ["Since", "2h, a time, an event"],
  until: ["Until", "now"],
};

/** @param {Visit} visit */
export function timeline(visit) {
  const filters = Object.fromEntries([...visit.params].filter(([name]) => name in FILTERS));
  const list = el("ol", { "aria-label": "Events", "aria-busy": "true" });
  const foot = el("p", "foot faint");
  const standing = el("span", "faint");
  const split = el("div", "split", el("div", "card", list, foot));
  const open = opener(visit, split, filters);
  const problem = keepUp(visit, PAUSE_MS, reader(visit, filters, { list, foot, standing }));
  if (visit.params.has("why")) open(Number(visit.params.get("why")));

  list.onkeydown = stepByArrows;
  list.onclick = (event) => {
    const row = /** @type {Element} */ (event.target).closest("a");
    if (!row || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    open(Number(row.dataset.seq));
  };
  return [
    el("div", "bar", el("h1", "grow", "Timeline"), standing),
    form("timeline", visit.params, FILTERS, "Filter"),
    problem,
    split,
  ];
}

/**
 * Makes a task that first fills the list, and from then on adds what is new.
 * @param {Visit} visit
 * @param {Record<string, string>} filters
 * @param {Record<"list" | "foot" | "standing", HTMLElement>} parts
 */
function reader({ rpc, signal }, filters, { list, foot, standing }) {
  /** @type {number | undefined} */
  let head;
  const hasErased = erasureWatch(rpc);
  const read = (/** @type {object} */ range, limit = PAGE) =>
    rpc.call("events.list", { ...filters, ...range, limit });
  const end = (/** @type {number | undefined} */ until) => {
    const older = until && el("a", { href: address("timeline", { ...filters, until }) }, "Older");
    fill(foot, older || (list.firstChild ? "That is all." : "No event matches."));
  };

  async function readPast() {
    const first = await read({});
    let [items, next] = [first.items, first.next];
    const draw = () =>
      fill(
        list,
        items.map((event) => row(event, filters)),
      );
    while (next && items.length < PAGE && !signal.aborted) {
      draw();
      fill(foot, `Searching before event ${number(next)}…`);
      const older = await read({ until: next }, PAGE - items.length);
      [items, next] = [[...items, ...older.items], older.next];
    }
    draw();
    end(next);
    list.ariaBusy = "false";
    return first.head;
  }

  /** @param {number} after */
  async function readNews(after) {
    const news = await read({ after });
    // More has come than a page holds, so the old rows do not join on.
    if (news.next || news.head < after) return readPast();
    list.prepend(...news.items.map((event) => row(event, filters)));
    const dropped = [...list.querySelectorAll("a")].slice(PAGE);
    for (const link of dropped) link.parentElement?.remove();
    if (dropped.length > 0) end(Number(dropped[0].dataset.seq));
    else if (news.items.length > 0 && !foot.querySelector("a")) end(undefined);
    return news.head;
  }

  return async () => {
    // Rows must not move while someone is choosing among them.
    const isHeld = list.matches(CHOOSING) && head !== undefined;
    if (head === undefined) head = await readPast();
    else if (!isHeld && !filters.until) head = await readNews(head);
    if (await hasErased(head)) head = await readPast();
    const toNow = el("a", { href: address("timeline", { ...filters, until: "" }) }, "Go live");
    const mode = isHeld ? tag("held while you are in the list") : tag("live", "good");
    refill(standing, filters.until ? toNow : mode, ` ${number(head)} events`);
  };
}

/**
 * Makes a function that says whether words were erased since it was last asked. It starts at `head`.
 * @param {Visit["rpc"]} rpc
 */
function erasureWatch(rpc) {
  /** @type {number | undefined} */
  let seen;
  return async (/** @type {number} */ head) => {
    const after = seen ?? head;
    const ask = (/** @type {string} */ type) => rpc.call("events.list", { type, after, limit: 1 });
    const pages = [await ask("session.erased"), await ask("content.erased")];
    seen = pages[0].head;
    return pages.some((page) => page.items.length > 0 || page.next);
  };
}

/**
 * @param {EventSummary} event
 * @param {Record<string, string>} filters
 */
function row(event, filters) {
  const href = address("timeline", { ...filters, why: event.seq });
  const link = el(
    "a",
    {
      class: "event",
      href,
      "data-seq": String(event.seq),
      "aria-current": href === location.hash && "true",
    },
    el("span", "faint", String(event.seq)),
    el(
      "time",
      { class: "faint", title: moment(event.at) },
      clock(event.at),
      el("span", "aside", dayUnlessToday(event.at)),
    ),
    tag(event.type),
    el("span", "", sentence(event), el("span", "aside", event.session)),
  );
  return el("li", "", link);
}

/**
 * Makes a function that shows why an event happened, and leaves the list as it is.
 * @param {Visit} visit
 * @param {HTMLElement} split
 * @param {Record<string, string>} filters
 */
function opener(visit, split, filters) {
  const rowOf = (/** @type {number} */ seq) => split.querySelector(`.event[data-seq="${seq}"]`);
  const select = (/** @type {number | undefined} */ why) => {
    history.replaceState(null, "", address("timeline", { ...filters, why }));
    split.querySelector(".why")?.remove();
    split.querySelector("[aria-current]")?.removeAttribute("aria-current");
  };
  /** @param {number} seq */
  return function open(seq) {
    const close = () => {
      select(undefined);
      /** @type {HTMLElement | null} */ (rowOf(seq))?.focus();
    };
    const panel = whyPanel(visit, seq, { open, close });
    select(seq);
    rowOf(seq)?.setAttribute("aria-current", "true");
    split.append(panel);
    panel.focus();
  };
}

/** @param {KeyboardEvent} event */
function stepByArrows(event) {
  const item = document.activeElement?.parentElement;
  const steps = { ArrowDown: item?.nextElementSibling, ArrowUp: item?.previousElementSibling };
  const link = new Map(Object.entries(steps)).get(event.key)?.querySelector("a");
  if (!link) return;
  event.preventDefault();
  link.focus();
}
