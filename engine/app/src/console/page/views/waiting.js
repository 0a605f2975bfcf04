// What waits for a person, with a button for each thing that this token may do about it.

/** @import { Approval, Delivery, EventSummary, Pairing, Results } from "../types.js" */
/** @import { Rpc } from "../rpc.js" */

import { el } from "../dom.js";
import { moment } from "../format.js";
import { button, eventLine, sessionLink, tag, whyLink } from "../parts.js";

/** A click that comes sooner was meant for whatever stood there before. */
const AIMING_MS = 600;

/** @typedef {[label: string, method: keyof Results, params: object]} Action */
/** @typedef {(scope: string, ...actions: Action[]) => HTMLElement | false} Offer */

/**
 * @param {Rpc} rpc
 * @param {(act: () => Promise<unknown>) => Promise<void>} carryOut
 * @returns {Offer}
 */
export function offerer(rpc, carryOut) {
  /** @param {Action} action */
  const toButton = ([label, method, params]) => {
    const drawn = performance.now();
    const made = button(label, async (click) => {
      if (click.detail > 0 && click.timeStamp - drawn < AIMING_MS) return;
      made.disabled = true;
      await carryOut(() => rpc.call(method, params));
      made.disabled = false;
    });
    made.dataset.key = JSON.stringify([method, params]);
    return made;
  };
  return (scope, ...actions) => rpc.may(scope) && el("div", "bar", actions.map(toButton));
}

/**
 * @param {Approval} request
 * @param {Offer} offer
 */
export function approval({ id, seq, command, workdir, place, hidden, ...request }, offer) {
  /** @type {(label: string, decision: string) => Action} */
  const answer = (label, decision) => [label, "exec.approval.resolve", { id, decision }];
  const where = command && `In ${workdir}, on ${place}. `;
  return [
    el("pre", "command words", command ?? `[${hidden}]`),
    el("p", "note", where, `It waits until ${moment(request.expiresAt)}.`),
    el("p", "note", sessionLink(request.sessionKey), " · ", whyLink(seq)),
    offer(
      "approve",
      answer("Allow once", "allow-once"),
      answer("Always allow", "allow-always"),
      answer("Deny", "deny"),
    ),
  ];
}

/**
 * @param {Pairing} request
 * @param {Offer} offer
 */
export function pairing({ senderId, channel, accountId, code }, offer) {
  const who = [el("b", "words", senderId), ` on ${channel}/${accountId}, with the code `];
  return [
    el("p", "", who, el("code", "", code)),
    offer(
      "approve",
      ["Admit", "channels.pairing.approve", { code }],
      ["Dismiss", "channels.pairing.dismiss", { code }],
    ),
  ];
}

/** @param {Delivery} delivery */
export function deliveryLine({ id, status, reason, detail, address }) {
  const to = [el("b", "words", address.to), ` on ${address.channel}/${address.accountId}`];
  const standing = tag(reason ?? status, status === "dead" ? "bad" : "good");
  return [
    el("div", "bar", standing, el("span", "grow", "To ", to), whyLink(id)),
    detail && el("p", "note words", detail),
  ];
}

/**
 * @param {Delivery} delivery
 * @param {Offer} offer
 */
export function deadDelivery(delivery, offer) {
  const { id } = delivery;
  return [
    deliveryLine(delivery),
    offer(
      "operate",
      ["Retry", "deliveries.retry", { id }],
      ["Dismiss", "deliveries.dismiss", { id }],
    ),
  ];
}

/**
 * A parked turn, or an unknown outcome.
 * @param {EventSummary} event
 * @param {Offer} offer
 */
export function unresolved(event, offer) {
  const { seq } = event;
  /** @type {Action[]} */
  const actions =
    event.type === "turn.parked"
      ? [
          ["Try again", "recovery.retry", { seq }],
          ["Give up", "recovery.resolve", { seq }],
        ]
      : [["Dealt with", "recovery.resolve", { seq }]];
  return [eventLine(event), offer("operate", ...actions)];
}
