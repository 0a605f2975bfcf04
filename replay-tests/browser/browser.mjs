// Headless Chromium, watched for anything that a page must never do.

/** @import { BrowserContextOptions, Page } from "playwright-core" */

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { chromium } from "playwright-core";

const QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking"];
const PATIENCE_MS = 60_000;

/** What the people in the log have written, to see whether it runs. */
export const MARKUP = "<script>alert(1)</script><img src=x onerror=alert(2)>";

/**
 * @param {string} url
 * @param {BrowserContextOptions} options
 * @param {(page: Page) => Promise<void>} walk
 */
export async function visit(url, options, walk) {
  const executablePath = execFileSync("sh", ["-c", "command -v chromium"]).toString().trim();
  const browser = await chromium.launch({ executablePath, args: QUIET });
  const page = await browser.newPage({ locale: "en-GB", timezoneId: "UTC", ...options });
  /** @type {string[]} */
  const misdeeds = [];
  page.setDefaultTimeout(PATIENCE_MS);
  page.on("dialog", (dialog) => misdeeds.push(`a dialog: ${dialog.message()}`));
  page.on("pageerror", (error) => misdeeds.push(`an exception: ${error.stack}`));
  page.on("console", (line) => /Policy|Trusted/.test(line.text()) && misdeeds.push(line.text()));
  page.on("request", (request) => {
    if (new URL(request.url()).origin !== new URL(url).origin) misdeeds.push(request.url());
  });
  try {
    await page.goto(url);
    await walk(page);
  } catch (error) {
    console.error(misdeeds, await page.locator("body").innerText());
    throw error;
  } finally {
    await browser.close();
  }
  assert.deepEqual(misdeeds, []);
}

/**
 * Waits for all of these texts.
 * @param {Page | import("playwright-core").Locator} within
 * @param {...(string | RegExp)} texts
 */
export async function sees(within, ...texts) {
  for (const text of texts)
    await within.getByText(text).filter({ visible: true }).first().waitFor();
}

/**
 * Checks what holds for every view, and takes its picture if `SCREENSHOTS` names a folder.
 * @param {Page} page
 * @param {string} name
 */
export async function inspect(page, name) {
  assert.equal(await page.locator("main :is(script, img)").count(), 0, name);
  const overhang = await page.evaluate(() => document.documentElement.scrollWidth - innerWidth);
  assert.ok(overhang <= 0, `${name} is ${overhang} px too wide`);
  if (process.env.SCREENSHOTS)
    await page.screenshot({ path: `${process.env.SCREENSHOTS}/${name}.png` });
}
