// Building the page. A string only ever becomes a text node, so nobody's words can be markup.

/** @import { Child } from "./types.js" */

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string | Record<string, string | false | undefined>} attributes Or only the classes.
 * @param {...Child} children
 */
export function el(tag, attributes, ...children) {
  const element = document.createElement(tag);
  const named = typeof attributes === "string" ? { class: attributes } : attributes;
  for (const [name, value] of Object.entries(named)) {
    if (value) element.setAttribute(name, value);
  }
  return fill(element, ...children);
}

/**
 * @template {Element} Parent
 * @param {Parent} parent
 * @param {...Child} children
 */
export function fill(parent, ...children) {
  parent.replaceChildren(...nodes(children));
  return parent;
}

/**
 * As `fill`, for what is drawn again and again. It leaves alone the children that are unchanged,
 * and the keyboard stays on the same link, or the button with the same `data-key`.
 * @param {Element} parent
 * @param {...Child} children
 */
export function refill(parent, ...children) {
  const fresh = nodes(children);
  const old = [...parent.childNodes];
  const focused = parent.contains(document.activeElement) && keyOf(document.activeElement);
  if (fresh.length !== old.length) parent.replaceChildren(...fresh);
  else {
    for (const [index, node] of old.entries()) {
      if (!node.isEqualNode(fresh[index])) node.replaceWith(fresh[index]);
    }
  }
  if (!focused || parent.contains(document.activeElement)) return;
  const again = [...parent.querySelectorAll("a, button")].find((it) => keyOf(it) === focused);
  if (again instanceof HTMLElement) again.focus({ preventScroll: true });
}

/** @param {Element | null} control */
function keyOf(control) {
  return control?.getAttribute("data-key") ?? control?.getAttribute("href") ?? false;
}

/**
 * @param {Child} child
 * @returns {Node[]}
 */
function nodes(child) {
  if (Array.isArray(child)) return child.flatMap(nodes);
  if (!child) return [];
  return [typeof child === "string" ? document.createTextNode(child) : child];
}

/** @param {string} selector Of something that index.html has. */
export function part(selector) {
  return /** @type {HTMLElement} */ (document.querySelector(selector));
}
