// `node console.mjs WALK URL [TOKEN]`. It exits 0 if the console did all that it should.

/** @import { Page } from "playwright-core" */

import assert from "node:assert/strict";
import { inspect, sees, visit } from "./browser.mjs";
import { card, open, walkEachView } from "./views.mjs";

const [walk, url, token] = process.argv.slice(2);
const DESK = { viewport: { width: 1360, height: 900 } };
const PHONE = { viewport: { width: 375, height: 812 }, isMobile: true, hasTouch: true };

/** @param {Page} page */
async function operator(page) {
  await walkEachView(page, "desk");
  assert.doesNotMatch(page.url(), /link/);
  await sees(card(page, "Gateway"), "Ready");
  await sees(card(page, "Relay lag"), /^0$/);
  // A click on a button that has only just come under the pointer does nothing.
  const isTaken = await page.evaluate(() => {
    const deny = [...document.querySelectorAll("button")].find((it) => it.textContent === "Deny");
    const click = Object.defineProperty(new MouseEvent("click", { detail: 1 }), "timeStamp", {
      value: 0,
    });
    deny?.dispatchEvent(click);
    return deny?.disabled;
  });
  assert.equal(isTaken, false);
  for (const [title, action, afterwards] of [
    ["Approvals", "Allow once", "No command waits."],
    ["Pairing", "Admit", "No stranger waits."],
    ["Dead deliveries", "Retry", "There are none."],
  ]) {
    await card(page, title).getByRole("button", { name: action }).press("Enter");
    await sees(card(page, title), afterwards);
  }

  await open(page, "Timeline");
  await sees(page, "delivery.retried", /^live$/);
  // The test now kills the gateway, starts it, and sends a message.
  console.log("watching");
  await sees(page, "The connection is lost.");
  console.log("lost");
  await sees(page, "High water is at noon.");
  await page.getByText("The connection is lost.").waitFor({ state: "hidden" });
  // It now erases the sender.
  console.log("seen");
  await page.getByText("High water is at noon.").first().waitFor({ state: "detached" });

  await Promise.all([page.waitForEvent("load"), page.getByText("Sign out").click()]);
  await sees(page, "Sign in");
  await page.goto("about:blank");
  await page.goto(url);
  await sees(page, "That link has been used");
}

/** @param {Page} page */
async function auditor(page) {
  const signIn = async (/** @type {string} */ typed) => {
    await page.getByLabel("Token").fill(typed);
    await page.keyboard.press("Enter");
  };
  await signIn("wrong");
  await sees(page, "not one of this gateway's tokens");
  await inspect(page, "sign-in");
  await signIn(token);
  await onlyReads(page, "phone");

  await page.getByRole("link", { name: "Timeline" }).tap();
  await page.locator(".event").first().tap();
  await page.getByRole("button", { name: "Close" }).tap();
  await sees(page, /^live$/);
}

/** @param {Page} page */
async function offline(page) {
  await onlyReads(page, "offline");
  await sees(page, "no gateway", "cannot act");
}

/** @param {Page} page */
async function filtered(page) {
  await open(page, "Sessions");
  await open(page, "agent:main:direct:u1");
  await sees(page.locator(".transcript"), "withheld");
  assert.equal(await page.getByText("erased").count(), 0);
  await open(page, "Operations");
  await sees(page, "A filtered export cannot tell.", "the state needs every event");
}

/**
 * @param {Page} page
 * @param {string} prefix
 */
async function onlyReads(page, prefix) {
  await walkEachView(page, prefix);
  await sees(page, "read-only");
  assert.equal(await page.locator("main button").count(), 0);
  const shade = await page.evaluate(() => getComputedStyle(document.body).backgroundColor);
  assert.equal(shade, "rgb(19, 20, 22)");
}

if (walk === "operator") await visit(url, DESK, operator);
else if (walk === "auditor") await visit(url, { ...PHONE, colorScheme: "dark" }, auditor);
else if (walk === "filtered") await visit(url, DESK, filtered);
else await visit(url, { ...DESK, colorScheme: "dark" }, offline);
