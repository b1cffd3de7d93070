// Load takes the cool colours, so that the warm ones are left for trouble.

import { clamp, upTo } from "./dom.js";

export const INK = {
  text: "#1b2533",
  quiet: "#66758a",
  leaf: "#3a4a60",
  transit: "#7d8ca3",
  fadedLeaf: "#9aa7b9",
  fadedTransit: "#bcc6d3",
  paper: "#ffffff",
  path: "#1f5fe0",
  detour: "#ee6a12",
  write: "#8a3ffc",
  drained: "#d99a00",
  down: "#d92d20",
};

export const TONES = ["#1f5fe0", "#ee6a12", "#12967a", "#8a3ffc", "#c9307c", "#8a6d1d", "#4a5a70"];

const STOPS = [
  [190, 208, 196],
  [127, 205, 187],
  [58, 170, 196],
  [34, 110, 178],
  [40, 44, 132],
];

export const SHADES = upTo(48).map((shade) => {
  const position = (shade / 47) * (STOPS.length - 1);
  const stop = Math.min(Math.floor(position), STOPS.length - 2);
  const mix = STOPS[stop].map((low, i) => low + (STOPS[stop + 1][i] - low) * (position - stop));
  return `rgb(${mix.map(Math.round).join(" ")})`;
});

/** @type {(value: number, top: number) => number} */
export const shadeOf = (value, top) => clamp(Math.floor((value / top) * SHADES.length), 0, SHADES.length - 1);
