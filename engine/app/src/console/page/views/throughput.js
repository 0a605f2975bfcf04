// Events a minute, from the log's own positions, so that it is there after a crash and in an export.

/** @import { Visit } from "../types.js" */

import { el, fill } from "../dom.js";
import { moment, number } from "../format.js";
import { card, keepUp } from "../parts.js";

const MINUTE = 60_000;
const MINUTES = 30;

/** @param {Visit} visit */
export function throughput(visit) {
  const { rpc } = visit;
  const body = el("div", "");
  /** @type {Map<number, number>} */
  const settled = new Map();

  /** @param {number} time Before the last event, so that the answer stays true. */
  async function positionAt(time) {
    const until = new Date(time - 1).toISOString();
    const found =
      settled.get(time) ?? (await rpc.call("events.list", { until, limit: 1 })).items[0]?.seq ?? 0;
    settled.set(time, found);
    return found;
  }

  const problem = keepUp(visit, 5000, async () => {
    const { items, filtered } = await rpc.call("events.list", { limit: 1 });
    const [last] = items;
    if (filtered) return fill(body, el("p", "faint", "A filtered export cannot tell."));
    const lastAt = Date.parse(last.at);
    const end = Math.floor(Math.max(lastAt, rpc.hasGateway ? Date.now() : 0) / MINUTE + 1) * MINUTE;
    const positions = [];
    for (let time = end - MINUTES * MINUTE; time <= end; time += MINUTE) {
      positions.push(time > lastAt ? last.seq : await positionAt(time));
    }
    fill(body, chart(differences(positions), end));
  });
  return card("Throughput", problem, body);
}

/** @param {number[]} positions */
function differences(positions) {
  return positions.slice(1).map((position, index) => position - positions[index]);
}

/**
 * @param {number[]} counts
 * @param {number} end
 */
function chart(counts, end) {
  const most = Math.max(...counts);
  const columns = counts.map((count, index) => {
    const minute = moment(new Date(end - (MINUTES - index) * MINUTE).toISOString());
    const column = el("div", { class: count === 0 && "quiet", title: `${minute}: ${count}` });
    column.style.height = `${(count / Math.max(1, most)) * 100}%`;
    return column;
  });
  const caption = `Events a minute, at most ${number(most)}`;
  const span = `${MINUTES} minutes, to ${moment(new Date(end).toISOString())}`;
  return [
    el("div", { class: "chart", role: "img", "aria-label": caption }, columns),
    el("div", "bar note", el("span", "grow", caption), span),
  ];
}
