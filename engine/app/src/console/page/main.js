// Signs in, and shows the view that the address names.

/** @import { Child, Visit } from "./types.js" */

import { el, fill, part } from "./dom.js";
import { complaint } from "./format.js";
import { button, tag } from "./parts.js";
import { Refused, Rpc } from "./rpc.js";
import { askForToken, token } from "./sign-in.js";
import { operations } from "./views/operations.js";
import { sessions } from "./views/sessions.js";
import { timeline } from "./views/timeline.js";
import { travel } from "./views/travel.js";

/** @type {Map<string, (visit: Visit) => Child>} */
const VIEWS = new Map(Object.entries({ timeline, sessions, travel, operations }));
const UNREACHABLE =
  "Nothing answers. If the gateway is running, and you reach it by a name, " +
  "list this page's origin in gateway.controlUi.allowedOrigins.";

let visit = new AbortController();
let isSignedIn = false;

/** @param {Rpc} rpc */
function show(rpc) {
  if (!isSignedIn || location.hash.startsWith("#link=")) return;
  const { pathname, searchParams } = new URL(location.hash.slice(1), "http://view/");
  const name = VIEWS.has(pathname.slice(1)) ? pathname.slice(1) : "timeline";
  visit.abort();
  visit = new AbortController();
  for (const link of document.querySelectorAll("nav a")) {
    link.ariaCurrent = link.getAttribute("href") === `#${name}` ? "page" : null;
  }
  document.title = `${part("nav [aria-current]").textContent} · clawtrail`;
  fill(part("main"), VIEWS.get(name)?.({ rpc, params: searchParams, signal: visit.signal }));
  scrollTo(0, 0);
  part("main").focus({ preventScroll: true });
}

/** @param {string} problem */
function signOut(problem) {
  isSignedIn = false;
  visit.abort();
  askForToken(problem);
}

/** @param {Rpc} rpc */
function enter(rpc) {
  const mayAct = rpc.may("operate") || rpc.may("approve");
  fill(
    part("#who"),
    !mayAct && tag("read-only", "amber"),
    el("span", "faint", rpc.hasGateway ? rpc.hello.name : "no gateway"),
    button("Sign out", () => {
      signOut("");
      location.reload();
    }),
  );
  part("nav").hidden = false;
  isSignedIn = true;
  addEventListener("hashchange", () => show(rpc));
  show(rpc);
}

/** @param {"open" | "lost" | Refused} state */
function follow(state) {
  if (state instanceof Refused) return signOut(complaint(state));
  part("#lost").hidden = state === "open" || !isSignedIn;
}

/** @param {Rpc} rpc */
async function start(rpc) {
  try {
    await rpc.open();
    if (rpc.may("read")) enter(rpc);
    else signOut("That token cannot read. Use one that has the scope read.");
  } catch (error) {
    if (!(error instanceof Refused)) fill(part("main"), el("p", "problem", UNREACHABLE));
  }
}

addEventListener("hashchange", () => location.hash.startsWith("#link=") && location.reload());
const known = await token();
if (known) await start(new Rpc(known, follow));
