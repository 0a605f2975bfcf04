// Health, lag, throughput, the last recovery, and all that waits for a person.

/** @import { Listing, Recovery, State, Status, Visit } from "../types.js" */
/** @import { Offer } from "./waiting.js" */

import { el, refill } from "../dom.js";
import { moment, number, spelled, work } from "../format.js";
import {
  card,
  cooldownLine,
  eventLine,
  keepUp,
  problemLine,
  rows,
  tag,
  whyLink,
} from "../parts.js";
import { throughput } from "./throughput.js";
import { approval, deadDelivery, offerer, pairing, unresolved } from "./waiting.js";

const PAUSE_MS = 2000;
const INTERRUPTED_MAX = 8;
const BEFORE_A_START = { none: "on a new log", stop: "after a clean stop", crash: "after a crash" };

/** @param {Visit} visit */
export function operations(visit) {
  const { rpc } = visit;
  const [health, waiting, recovered] = [el("div", "tiles"), el("div", "cards"), el("div", "split")];
  const acting = problemLine();
  const offer = offerer(rpc, (act) => acting.attempt(() => act().then(readLog)));

  async function readLog() {
    refill(waiting, lists(await rpc.call("state.get"), offer));
    refill(recovered, recovery(await rpc.call("recovery.get"), offer));
  }

  // Apart from the log's reads, since it must be seen while Postgres is down.
  const ofHealth = keepUp(visit, PAUSE_MS, async () => {
    refill(health, rpc.hasGateway ? tiles(await rpc.call("status")) : noGateway());
  });
  return [
    el("h1", "", "Operations"),
    ofHealth,
    health,
    keepUp(visit, PAUSE_MS, readLog),
    el("div", "cards", throughput(visit), card("The last recovery", recovered)),
    acting.line,
    waiting,
  ];
}

/**
 * @param {string} title
 * @param {string} figure
 * @param {string | undefined} detail
 */
function tile(title, figure, detail, tone = "") {
  return card(title, el("p", `figure ${tone}`, figure), el("p", "note", detail));
}

function noGateway() {
  return tile("Gateway", "None", "This page reads a database or an export, and cannot act.");
}

/** @param {Status} status */
function tiles({ health, standby, head, relay, live, signed, databaseProblem }) {
  const [standing, tone] = health.ok
    ? ["Ready", "good"]
    : standby
      ? ["Standing by", "amber"]
      : ["Refusing", "bad"];
  const lag = relay?.problem ?? "events that NATS has yet to get";
  return [
    tile("Gateway", standing, databaseProblem ?? health.problem ?? "it accepts messages", tone),
    tile("Events", number(head), signed && `signed through event ${number(signed.head)}`),
    relay && tile("Relay lag", number(relay.lag), lag, relay.problem && "bad"),
    live && tile("Open turns", number(live.turns), work(live)),
  ];
}

/**
 * @param {Recovery} last
 * @param {Offer} offer
 */
function recovery(last, offer) {
  const started = `Started ${moment(last.at)}, ${BEFORE_A_START[last.after]} · `;
  const unlisted = last.interrupted.length - INTERRUPTED_MAX;
  const summary = el(
    "div",
    "",
    el("p", "", started, whyLink(last.seq)),
    el("p", "faint", `Replayed ${number(last.replayed)} events, and found ${work(last.found)}.`),
    last.interrupted.slice(0, INTERRUPTED_MAX).map(eventLine),
    unlisted > 0 && el("p", "faint", `And ${number(unlisted)} more, which \`recovery\` lists.`),
  );
  return [
    summary,
    last.paused && el("p", "problem", "The gateway is paused: it records input, and does not act."),
    last.paused && offer("operate", ["Resume", "gateway.resume", {}]),
    rows(last.unresolved, "No parked turn or unknown outcome waits.", (it) =>
      unresolved(it, offer),
    ),
  ];
}

/**
 * @param {State} state
 * @param {Offer} offer
 */
function lists({ approvals, pairings, deliveries, cooldowns, channels }, offer) {
  const strangers = leading(pairings, (it) => it.code !== undefined);
  const dead = leading(deliveries, (it) => it.status === "dead");
  const resting = { ...cooldowns, items: cooldowns.items.filter((key) => key.resting) };
  return [
    card(
      "Approvals",
      rows(approvals, "No command waits.", (it) => approval(it, offer)),
    ),
    card(
      "Pairing",
      rows(strangers, "No stranger waits.", (it) => pairing(it, offer)),
    ),
    card(
      "Dead deliveries",
      rows(dead, "There are none.", (it) => deadDelivery(it, offer)),
    ),
    card("Resting keys", rows(resting, "There are none.", cooldownLine)),
    channels.items.length > 0 && card("Channels", rows(channels, "", account)),
  ];
}

/** @param {State["channels"]["items"][number]} account */
function account({ channel, accountId, state, detail }) {
  const standing = tag(spelled(state), spelled(state) === "connected" ? "good" : "amber");
  return [
    el("div", "bar", el("span", "grow", `${channel}/${accountId}`), standing),
    detail && el("p", "note words", detail),
  ];
}

/**
 * Of a list that begins with those that are wanted.
 * @template Item
 * @param {Listing<Item>} listing
 * @param {(item: Item) => boolean} isWanted
 */
function leading({ items, more }, isWanted) {
  return { items: items.filter(isWanted), more: more && items.every(isWanted) };
}
