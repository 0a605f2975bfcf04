// Numbers, times and codes, as people read them.

const CLOCK = new Intl.DateTimeFormat(undefined, {
  hour: "2-digit",
  minute: "2-digit",
  second: "2-digit",
  fractionalSecondDigits: 3,
  hourCycle: "h23",
});
const DAY = new Intl.DateTimeFormat(undefined, { dateStyle: "medium" });
const MOMENT = new Intl.DateTimeFormat(undefined, {
  dateStyle: "medium",
  timeStyle: "medium",
  hourCycle: "h23",
});

/** @param {string} at */
export const clock = (at) => CLOCK.format(Date.parse(at));

/** @param {string} at */
export const moment = (at) => MOMENT.format(Date.parse(at));

/** @param {string} at */
export function dayUnlessToday(at) {
  const day = DAY.format(Date.parse(at));
  return day !== DAY.format(Date.now()) && day;
}

/** @param {number} count */
export const number = (count) => count.toLocaleString();

/** @param {number} millis */
export function duration(millis) {
  const seconds = Math.round(millis / 1000);
  if (millis < 1000) return `${millis} ms`;
  if (seconds < 60) return `${(millis / 1000).toFixed(1)} s`;
  if (seconds < 3600) return `${Math.floor(seconds / 60)} min ${seconds % 60} s`;
  return `${Math.floor(seconds / 3600)} h ${Math.floor((seconds % 3600) / 60)} min`;
}

/** @param {string} code Such as `rate_limit` or `modelCalls`. */
export function spelled(code) {
  return code
    .replace(/([a-z])([A-Z])/g, "$1 $2")
    .replaceAll("_", " ")
    .toLowerCase();
}

/**
 * @param {string} plural
 * @param {number} count
 */
function noun(plural, count) {
  return count === 1 ? spelled(plural).replace(/ies$/, "y").replace(/s$/, "") : spelled(plural);
}

/** @param {Record<string, number>} counts */
export function work(counts) {
  const present = Object.entries(counts).filter(([, count]) => count > 0);
  const phrases = present.map(([kind, count]) => `${number(count)} ${noun(kind, count)}`);
  return phrases.join(", ") || "no unfinished work";
}

/** @param {unknown} error */
export function complaint(error) {
  const text = error instanceof Error ? error.message : String(error);
  return text.charAt(0).toUpperCase() + text.slice(1);
}
