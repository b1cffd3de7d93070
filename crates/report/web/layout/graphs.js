// Rings, dragonflies, and graphs of no known shape.

import { highest, upTo } from "../dom.js";
/** @import { Fabric } from "../fabric.js" */

/** @type {(turns: number, radius: number) => Point} */
const onCircle = (turns, radius) => [radius * Math.sin(2 * Math.PI * turns), -radius * Math.cos(2 * Math.PI * turns)];

/** @type {(fabric: Fabric) => Layout} */
export function ringLayout({ shape: { sizes, places } }) {
  const radius = Math.max(sizes[0] / (2 * Math.PI), 1.5);
  return { points: places.map(([point]) => onCircle(point / sizes[0], radius)), stretch: 1, captions: [] };
}

/** Groups round a circle, with local cables outside it and global ones across. @type {(fabric: Fabric) => Layout} */
export function dragonflyLayout({ shape: { places } }) {
  const [groups, size] = [0, 1].map((i) => highest(places.map((place) => place[i])) + 1);
  const slots = groups * (size + 1.5);
  const radius = slots / (2 * Math.PI);
  const points = places.map(([group, member]) => onCircle((group * (size + 1.5) + member) / slots, radius));
  /** @type {Layout["bend"]} */
  const bend = (a, b) => {
    const local = places[a][0] === places[b][0];
    const outward = local ? (0.8 * Math.abs(places[a][1] - places[b][1])) / radius : -0.45;
    return [((points[a][0] + points[b][0]) / 2) * outward, ((points[a][1] + points[b][1]) / 2) * outward];
  };
  const captions = upTo(groups).map((group) => ({
    at: onCircle((group * (size + 1.5) + (size - 1) / 2) / slots, radius * 1.05 + 0.35 * size),
    text: String(group),
  }));
  return { points, stretch: 1, bend, captions };
}

/** Hops from one switch. Those out of reach count as a little beyond the furthest. @type {(fabric: Fabric, start: number) => number[]} */
function distancesFrom({ switches, leaving, channels }, start) {
  /** @type {number[]} */
  const hops = switches.map((id) => (id === start ? 0 : -1));
  const queue = [start];
  for (const at of queue) {
    for (const { to } of leaving[at].map((channel) => channels[channel])) {
      if (hops[to] >= 0) continue;
      hops[to] = hops[at] + 1;
      queue.push(to);
    }
  }
  const beyond = highest(hops) + 2;
  return hops.map((distance) => (distance < 0 ? beyond : distance));
}

/** Moves each point to the nearest free cell of a grid. @type {(points: Point[]) => Point[]} */
function spreadOut(points) {
  const centre = [0, 1].map((axis) => points.reduce((sum, point) => sum + point[axis], 0) / points.length);
  const spread = points.reduce((sum, [x, y]) => sum + Math.hypot(x - centre[0], y - centre[1]), 0) / points.length;
  const scale = (0.8 * Math.sqrt(points.length)) / (spread || 1);
  const taken = new Set();
  return points.map(([x, y]) => {
    for (let attempt = 0; ; attempt++) {
      const [dx, dy] = onCircle(attempt * 0.382, 0.5 * Math.sqrt(attempt));
      const [column, row] = [Math.round((x - centre[0]) * scale + dx), Math.round((y - centre[1]) * scale + dy)];
      if (taken.has(`${column},${row}`)) continue;
      taken.add(`${column},${row}`);
      // Off the lines of the grid, or a cable would seem to end at a switch that it only passes.
      const [acrossBy, downBy] = onCircle(taken.size * 0.382, 0.2);
      return [column + acrossBy, row + downBy];
    }
  });
}

/**
 * Makes distance on the page follow distance in hops, by nudging one pair at a time with ever
 * smaller steps. A large graph is measured from a sample of its switches.
 * @type {(fabric: Fabric) => Layout}
 */
export function springLayout(fabric) {
  const { switches, cables, channels } = fabric;
  const stride = Math.ceil(switches.length / Math.max(12, 60_000 / switches.length));
  const pivots = switches.filter((id) => id % stride === 0);
  const hops = pivots.map((pivot) => distancesFrom(fabric, pivot));
  const points = switches.map((id) => onCircle(id * 0.382, Math.sqrt((id + 1) / switches.length)));
  /** @type {(a: number, b: number, distance: number, pace: number) => void} */
  const nudge = (a, b, distance, pace) => {
    const [p, q] = [points[a], points[b]];
    const [dx, dy] = [p[0] - q[0], p[1] - q[1]];
    const length = Math.sqrt(dx * dx + dy * dy);
    if (!length) return;
    const share = (Math.min(pace / distance ** 2, 1) * (length - distance)) / (2 * length);
    p[0] -= dx * share;
    p[1] -= dy * share;
    q[0] += dx * share;
    q[1] += dy * share;
  };
  const [rounds, widest] = [30, highest(hops.map(highest)) ** 2];
  for (const round of upTo(rounds)) {
    const pace = widest * (0.02 / widest) ** (round / (rounds - 1));
    pivots.forEach((pivot, i) => switches.forEach((id) => nudge(pivot, id, hops[i][id], pace)));
    for (const cable of cables) nudge(channels[cable].from, channels[cable].to, 1, pace);
  }
  return { points: spreadOut(points), stretch: 1.4, captions: [] };
}
