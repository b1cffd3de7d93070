// Elements and words. Strings only ever become text nodes, never markup.

/** @typedef {Node | string | false | null | undefined} Child */

/** @type {(children: (Child | Child[])[]) => (Node | string)[]} */
const present = (children) => /** @type {(Node | string)[]} */ (children.flat().filter(Boolean));

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string} classes
 * @param {(Child | Child[])[]} children
 */
export function el(tag, classes, ...children) {
  const element = document.createElement(tag);
  if (classes) element.className = classes;
  element.append(...present(children));
  return element;
}

/** @type {(element: Element, ...children: (Child | Child[])[]) => void} */
export const fill = (element, ...children) => element.replaceChildren(...present(children));

/** @type {(id: string) => HTMLElement} */
export const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

/** @type {(id: string) => HTMLInputElement} */
export const field = (id) => /** @type {HTMLInputElement} */ (byId(id));

/** @type {(classes: string, act: () => void, ...children: Child[]) => HTMLButtonElement} */
export function button(classes, act, ...children) {
  const element = el("button", classes, ...children);
  element.type = "button";
  element.addEventListener("click", act);
  return element;
}

/** One of a row of buttons. @type {(key: string, chosen: boolean, act: () => void, ...children: Child[]) => HTMLElement} */
export function choice(key, chosen, act, ...children) {
  const element = button("", act, ...children);
  element.dataset.key = key;
  element.setAttribute("aria-pressed", String(chosen));
  return element;
}

/** Labels beside their values. @type {(...rows: ([string, Child] | false | null)[]) => HTMLElement} */
export const facts = (...rows) =>
  el("dl", "", rows.flatMap((row) => (row ? [el("dt", "", row[0]), el("dd", "", row[1])] : [])));

/**
 * The first `most` items, and a button for more.
 * @template Item
 * @param {Item[]} items
 * @param {number} most
 * @param {(item: Item, index: number) => Child} show
 * @returns {HTMLElement}
 */
export function list(items, most, show) {
  const more = () => rows.replaceWith(list(items, most + 200, show));
  const rows = el(
    "div",
    "list",
    items.slice(0, most).map(show),
    items.length > most && button("more", more, `and ${count(items.length - most)} more`),
  );
  return rows;
}

const NUMBERS = new Intl.NumberFormat("en-US", { maximumFractionDigits: 2 });
const SHORT = new Intl.NumberFormat("en-US", { notation: "compact", maximumSignificantDigits: 3 });

/** @type {(number: number) => string} */
export const count = (number) => NUMBERS.format(number);

/** @type {(number: number) => string} */
export const brief = (number) => (number >= 1e15 ? number.toExponential(0) : SHORT.format(number));

/** @type {(share: number) => string} */
export const percent = (share) => `${Number((share * 100).toPrecision(3))}%`;

/** As in "1 switch" or "1,620 switches". @type {(number: number, noun: string) => string} */
export function some(number, noun) {
  const plural = noun.replace(/y$/, "ie").replace(/ch$/, "che") + "s";
  return `${count(number)} ${number === 1 ? noun : plural}`;
}

/** `Math.max` for lists that are too long to spread. @type {(numbers: number[]) => number} */
export const highest = (numbers) => numbers.reduce((a, b) => Math.max(a, b), -Infinity);

/** @type {(numbers: number[]) => number} */
export const lowest = (numbers) => numbers.reduce((a, b) => Math.min(a, b), Infinity);

/** @type {(value: number, low: number, high: number) => number} */
export const clamp = (value, low, high) => Math.min(Math.max(value, low), high);

/** @type {(length: number) => number[]} */
export const upTo = (length) => Array.from({ length }, (_, index) => index);

/** Orders `leaf2` before `leaf10`. */
export const natural = new Intl.Collator("en", { numeric: true }).compare;
