// Getting a token. It is kept for this tab alone.

import { el, fill, part } from "./dom.js";

const KEY = "clawtrail token";

export async function token() {
  const code = new URLSearchParams(location.hash.slice(1)).get("link");
  if (code) {
    history.replaceState(null, "", "#timeline");
    const answer = await fetch(`console-link/${encodeURIComponent(code)}`, { method: "POST" });
    if (answer.ok) sessionStorage.setItem(KEY, await answer.text());
  }
  const kept = sessionStorage.getItem(KEY);
  if (!kept) askForToken(code ? "That link has been used, or is over five minutes old." : "");
  return kept;
}

/**
 * The page loads again once it has one.
 * @param {string} problem
 */
export function askForToken(problem) {
  sessionStorage.removeItem(KEY);
  const input = el("input", { type: "password", autocomplete: "off", required: "required" });
  const form = el(
    "form",
    "card padded sign-in",
    el("h1", "", "Sign in"),
    el("p", "", "Run ", el("code", "", "clawtrail console"), " for a link, or give a token."),
    el("p", { class: "problem", role: "alert" }, problem),
    el("label", "", "Token", input),
    el("button", "primary", "Sign in"),
  );
  form.onsubmit = (event) => {
    event.preventDefault();
    sessionStorage.setItem(KEY, input.value.trim());
    location.reload();
  };
  part("nav").hidden = true;
  part("#lost").hidden = true;
  fill(part("#who"));
  fill(part("main"), form);
  input.focus();
}
