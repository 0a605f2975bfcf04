// `node timing.mjs URL` prints how long the console takes to show each thing, on a long log.

import { visit } from "./browser.mjs";

const RUNS = 5;

await visit(process.argv[2], {}, async (page) => {
  await page.locator(".event").first().waitFor();
  const head = Number(await page.locator(".event").first().getAttribute("data-seq"));
  await page.evaluate("location.hash = 'sessions'");
  const key = await page.locator(".rows a").first().innerText();

  /** @type {[name: string, address: (seq: number) => string, shown: string][]} */
  const things = [
    ["The timeline", (seq) => `timeline?until=${seq}`, ".event"],
    ["A type that none has", () => "timeline?type=cron", "[aria-busy=false]"],
    ["An agent that has none", () => "timeline?agentId=nobody", "[aria-busy=false]"],
    ["why", (seq) => `timeline?until=${seq}&why=${seq}`, ".subject"],
    ["The sessions", () => "sessions", ".rows a"],
    ["A session", () => `sessions?key=${key}`, ".track"],
    ["Time travel", (seq) => `travel?at=${seq}`, ".cards section"],
    ["Operations", () => "operations", "main:has(.chart):has([aria-label=Approvals])"],
  ];
  for (const [name, address, shown] of things) {
    const times = [];
    for (let run = 1; run <= RUNS; run++) {
      const seq = Math.floor((head * run) / (RUNS + 1));
      times.push(await page.evaluate(timeToShow, [address(seq), shown]));
    }
    times.sort((first, second) => first - second);
    console.log(
      `${name}: median ${times[RUNS >> 1].toFixed(0)} ms, worst ${times[RUNS - 1].toFixed(0)} ms`,
    );
  }
});

/**
 * Runs in the page, until the frame in which it is drawn.
 * @param {string[]} what An address, and a selector of what it leads to.
 */
async function timeToShow([address, shown]) {
  const began = performance.now();
  history.replaceState(null, "", `#${address}`);
  dispatchEvent(new Event("hashchange"));
  do await new Promise(requestAnimationFrame);
  while (!document.querySelector(shown));
  return performance.now() - began;
}
