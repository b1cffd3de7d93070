// From a layout's units to pixels.

import { clamp, highest, lowest } from "./dom.js";

/** Pixels that stay free for the controls and labels: left, top, right, bottom. */
const MARGIN = [48, 96, 48, 112];
const TIER_MARGIN = [48, 136, 48, 148];

export class Camera {
  zoom = 1;
  /** @type {Point} */
  shift = [0, 0];
  /** @type {Point} */
  #unit = [1, 1];
  /** @type {Point} */
  #middle = [0, 0];

  /** @param {Layout} layout */
  constructor(layout) {
    this.layout = layout;
    const all = [...layout.points, ...layout.captions.map(({ at }) => at)];
    const ranges = [0, 1].map((axis) => (all.length ? all.map((point) => point[axis]) : [0]));
    this.centre = ranges.map((range) => (lowest(range) + highest(range)) / 2);
    this.extent = ranges.map((range) => Math.max(highest(range) - lowest(range), 1));
  }

  /** @param {number} width @param {number} height */
  resize(width, height) {
    const { stretch, room } = this.layout;
    const [left, top, right, bottom] = room ? TIER_MARGIN : MARGIN;
    const x = clamp((width - left - right) / this.extent[0], 1e-3, 170);
    const y = clamp((height - top - bottom) / this.extent[1], 1e-3, room ? 340 : 170);
    this.#unit = [Math.min(x, y * stretch), Math.min(y, x * stretch)];
    this.#middle = [(width + left - right) / 2, (height + top - bottom) / 2];
  }

  /** Pixels in a unit. @returns {Point} */
  get scale() {
    return [this.#unit[0] * this.zoom, this.#unit[1] * (this.layout.room ? 1 : this.zoom)];
  }

  /** @param {Point} point @returns {Point} */
  project([x, y]) {
    const [across, down] = this.scale;
    return [
      (x - this.centre[0]) * across + this.#middle[0] + this.shift[0],
      (y - this.centre[1]) * down + this.#middle[1] + this.shift[1],
    ];
  }

  /** Keeps the point under the pixel `about` where it is. @param {number} factor @param {Point} [about] */
  zoomBy(factor, about = this.#middle) {
    const zoom = clamp(this.zoom * factor, 1, Math.max(240 / this.#unit[0], 2));
    const [x, y] = [0, 1].map((axis) => (this.shift[axis] + this.#middle[axis] - about[axis]) * (zoom / this.zoom - 1));
    this.zoom = zoom;
    this.panBy(x, y);
  }

  /** Never so far that the fabric leaves the window. @param {number} x @param {number} y */
  panBy(x, y) {
    const [across, down] = [0, 1].map((axis) => (this.zoom > 1 ? (this.extent[axis] * this.scale[axis]) / 2 : 0));
    this.shift = [clamp(this.shift[0] + x, -across, across), this.layout.room ? 0 : clamp(this.shift[1] + y, -down, down)];
  }

  /** Brings a point to the middle, if the view is zoomed in. @param {Point} point */
  reveal(point) {
    const [x, y] = this.project(point);
    this.panBy(this.#middle[0] - x, this.#middle[1] - y);
  }
}
