// Trees, a row for each tier.

import { highest, natural, upTo } from "../dom.js";
/** @import { Fabric } from "../fabric.js" */

/**
 * Numbers the connected pieces of some of the switches, in the order of `all`.
 * @type {(fabric: Fabric, all: number[], within: (id: number) => boolean) => number[]}
 */
function pieces({ leaving, channels }, all, within) {
  const piece = all.map(() => -1);
  all.forEach((first, number) => {
    if (piece[first] >= 0 || !within(first)) return;
    piece[first] = number;
    for (const stack = [first]; stack.length; ) {
      for (const channel of leaving[/** @type {number} */ (stack.pop())]) {
        const { to } = channels[channel];
        if (piece[to] >= 0 || !within(to)) continue;
        piece[to] = number;
        stack.push(to);
      }
    }
  });
  return piece;
}

/** Pods stay together, and so do top switches that serve the same plane. @type {(fabric: Fabric) => Layout} */
export function treeLayout(fabric) {
  const tier = fabric.shape.places.map(([tier]) => tier);
  const top = highest(tier);
  const all = [...fabric.switches].sort((a, b) => natural(fabric.label(a), fabric.label(b)));
  const below = upTo(top + 1).map((limit) => pieces(fabric, all, (id) => tier[id] <= limit));
  const above = upTo(top + 1).map((limit) => pieces(fabric, all, (id) => tier[id] >= limit));
  /** The pods that a switch is in, the widest first, and then its plane. @param {number} id */
  const groups = (id) => [
    ...below.slice(Math.max(tier[id], 1)).map((piece) => piece[id]).reverse(),
    above[Math.max(tier[id] - 1, 0)][id],
  ];
  const keys = fabric.switches.map(groups);
  /** @type {(a: number, b: number) => number} */
  const compare = (a, b) => keys[a].map((key, i) => key - keys[b][i]).find(Boolean) ?? 0;
  const rows = upTo(top + 1).map((level) => all.filter((id) => tier[id] === level).sort(compare));
  const width = highest(rows.map((row) => row.length));
  /** @type {Point[]} */
  const points = [];
  /** @type {number[]} */
  const room = [];
  rows.forEach((row, level) => {
    const starts = row.map((id, i) => i > 0 && compare(id, row[i - 1]) !== 0);
    const breaks = starts.filter(Boolean).length;
    const gap = Math.min(Math.max(1, row.length / 60), (0.25 * row.length) / Math.max(breaks, 1));
    const pitch = width / (row.length + breaks * gap);
    let slot = 0.5;
    row.forEach((id, i) => {
      slot += starts[i] ? gap : 0;
      [points[id], room[id]] = [[slot++ * pitch, -level], pitch];
    });
  });
  return { points, room, stretch: Infinity, captions: [] };
}

/** The two roots of each subtree stand above its middle. @type {(fabric: Fabric) => Layout} */
export function twoWayLayout({ shape: { places } }) {
  /** @type {Point[]} */
  const points = places.map(([level, subtree, side]) => [
    (subtree + 0.5 + (level ? (side - 0.5) * 0.4 : 0)) * 2 ** level,
    -level,
  ]);
  return { points, room: places.map(([level]) => (level ? 0.4 * 2 ** level : 1)), stretch: Infinity, captions: [] };
}
