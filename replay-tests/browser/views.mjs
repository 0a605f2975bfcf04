// A walk through each view, of the log that `tests/end_to_end/console/scene.rs` makes.

/** @import { Page } from "playwright-core" */

import assert from "node:assert/strict";
import { inspect, MARKUP, sees } from "./browser.mjs";

/** @type {(page: Page, name: string) => Promise<void>} */
export const open = (page, name) => page.getByRole("link", { name, exact: true }).press("Enter");

/** @type {(page: Page, name: string) => import("playwright-core").Locator} */
export const card = (page, name) => page.getByRole("region", { name });

/**
 * All by keyboard.
 * @param {Page} page
 * @param {string} prefix Of the pictures' names.
 */
export async function walkEachView(page, prefix) {
  for (const view of [timeline, session, travel, operations]) {
    await view(page);
    await inspect(page, `${prefix}-${view.name}`);
  }
}

/** @param {Page} page */
async function timeline(page) {
  await sees(page, "approval.requested", MARKUP);
  const filter = async (/** @type {string} */ type) => {
    await page.getByLabel("Type").fill(type);
    await page.keyboard.press("Enter");
  };
  await filter("spwan");
  await sees(page.getByRole("alert"), "No type starts with that");
  await filter("spawn");
  await sees(page, "That is all.");
  assert.deepEqual(await page.locator(".event .tag").allInnerTexts(), ["spawn.granted"]);

  await filter("");
  await sees(page, "approval.requested");
  const rows = page.locator(".event");
  await rows.first().press("ArrowDown");
  assert.equal(await rows.nth(1).evaluate((row) => row === document.activeElement), true);
  const spawn = rows.filter({ hasText: "spawn.granted" });
  await spawn.press("Enter");
  await sees(card(page, "Why event"), "this event");
  await page.keyboard.press("Escape");
  await card(page, "Why event").waitFor({ state: "detached" });
  await page.keyboard.press("Enter");
  await sees(card(page, "Why event"), "led to it", "came of it", "session.dmScope = ");
  await sees(page.locator(".tree .tree"), "subagent.ended");
}

/** @param {Page} page */
async function session(page) {
  await open(page, "Sessions");
  await open(page, "agent:main:direct:u2");
  await sees(page.locator(".transcript"), MARKUP);
  await sees(page.locator(".span.delivery"), "rejected");
  await inspect(page, "markup");

  await page.goBack();
  await open(page, "agent:main:direct:u1");
  await sees(page.locator(".transcript"), "Count the crabs", "412 crabs");
  for (const [kind, outcome] of Object.entries({
    turn: "completed",
    model: "rate limit",
    tool: "sessions_spawn",
    subagent: "complete",
    delivery: "sent",
    compaction: "completed",
    outage: "crash",
  })) {
    await sees(page.locator(`.span.${kind}`), outcome);
  }
}

/** @param {Page} page */
async function travel(page) {
  await open(page, "Time travel");
  await sees(card(page, "SubagentRegistry"), "No subagent is out.");
  await page.getByRole("slider").press("Home");
  await sees(page, /^After event 0$/, "No key is resting.");
  await page.keyboard.press("ArrowRight");
  await sees(page, /^After event 1$/, /log \w+ begins/);
  await page.keyboard.press("End");
  await sees(card(page, "Sessions at work"), "awaiting approval");

  const back = page.getByRole("button", { name: "Back to a subagent" });
  await back.press("Enter");
  await sees(card(page, "SubagentRegistry"), "COMPLETE");
  await page.getByRole("button", { name: "One back" }).press("Enter");
  await sees(card(page, "SubagentRegistry"), "RUNNING", "Count the crabs");
  await sees(card(page, "Cooldowns"), "local:default", "rate limit");
}

/** @param {Page} page */
async function operations(page) {
  await open(page, "Operations");
  await sees(card(page, "Throughput"), /at most [1-9]/);
  await sees(card(page, "The last recovery"), "after a crash", "cut the model call off");
  await sees(card(page, "Approvals"), "echo '<script>");
  await sees(card(page, "Pairing"), MARKUP);
  await sees(card(page, "Dead deliveries"), "u2");
}
