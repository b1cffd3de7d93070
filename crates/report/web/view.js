// What the reader has chosen to look at, and the scene that follows from it.

import { INK } from "./colour.js";
import { findDetours } from "./detours.js";
import { highest, some } from "./dom.js";
/** @import { Detours } from "./detours.js" */
/** @import { Fabric } from "./fabric.js" */
/** @import { Frame } from "./frame.js" */

/** @typedef {"load" | "path" | "detours" | "writes" | "cycle"} Focus */
/** @typedef {{ name: string, loads: number[], cycle: { channel: number, text: string, pair?: Pair }[] }} Simulated */

/** A run's loads and deadlock, if it was a run of this wiring. @type {(fabric: Fabric, run: Named<"run">) => Simulated[]} */
function simulatedOn(fabric, { name, channels, deadlock_cycle }) {
  const channelOf = (/** @type {{ guid: string, port: number }} */ { guid, port }) => fabric.part(`${guid}:${port}`)?.channel ?? -1;
  const fits = (/** @type {Run["channels"][number]} */ channel, /** @type {number} */ id) =>
    channelOf(channel) === id && channel.to === fabric.nodes[fabric.channels[id].to].name;
  if (channels.length !== fabric.channels.length || !channels.every(fits)) return [];
  const cycle = deadlock_cycle.map((w) => ({ channel: channelOf(w), text: `${w.source} → ${w.destination}` }));
  return [{ name, loads: channels.map(({ load }) => load), cycle: cycle.filter(({ channel }) => channel >= 0) }];
}

export class View {
  /** @type {Focus} */
  focus = "load";
  /** @type {Part | null} */
  selected = null;
  /** @type {Pair | null} */
  pair = null;
  /** The nodes that the search has found. @type {number[]} */
  matches = [];
  /** The run whose loads colour the cables, in place of the prover's. @type {Simulated | null} */
  run = null;
  /** The share of the top load below which cables are hidden. */
  floor = 0;
  onChange = () => {};
  /** @type {Map<Frame, Detours>} */
  #detours = new Map();
  /** Whether the reader chose the focus, or the page did. */
  #chosen = false;

  /** @param {Fabric} fabric @param {Frame[]} frames @param {Results[]} results */
  constructor(fabric, frames, results) {
    this.fabric = fabric;
    this.frames = frames;
    this.step = frames.length - 1;
    this.runs = results.flatMap((result) => (result.kind === "run" ? simulatedOn(fabric, result) : []));
    this.run = this.runs.find(({ cycle }) => cycle.length) ?? null;
    const [lost] = this.frame.data.lost;
    const hasFaults = this.frame.data.outages.length > 0;
    if (this.cycle.length) this.focus = "cycle";
    else if (lost) [this.pair, this.focus] = [lost, "path"];
    else if (hasFaults && this.detours.pairs) [this.pair, this.focus] = [this.detours.lengths[0].example, "detours"];
  }

  /** @param {Partial<Pick<View, "focus" | "selected" | "pair" | "matches" | "run" | "floor" | "step">>} changes */
  set(changes) {
    Object.assign(this, changes);
    this.#chosen ||= "focus" in changes;
    this.onChange();
  }

  /** Takes over the choices made in an earlier view of the same wiring. @param {View} old */
  resume(old) {
    const { focus, selected, pair, matches, floor } = old;
    this.set({ selected, matches, floor });
    if (old.#chosen) this.set(focus === "path" ? { focus, pair } : { focus });
  }

  get frame() {
    return this.frames[this.step];
  }

  /** Measured against the first frame. */
  get detours() {
    const detours = this.#detours.get(this.frame) ?? findDetours(this.frames[0], this.frame);
    this.#detours.set(this.frame, detours);
    return detours;
  }

  /** @returns {Simulated["cycle"]} */
  get cycle() {
    if (this.run?.cycle.length) return this.run.cycle;
    return this.frame.data.cycle.map((turn) => ({ channel: turn.channel, text: this.fabric.describePair(turn), pair: turn }));
  }

  /** Those that have something to show. @returns {Focus[]} */
  get focuses() {
    const offered = { load: true, path: this.pair, detours: this.detours.pairs, writes: this.frame.data.stage, cycle: this.cycle.length };
    return /** @type {Focus[]} */ (Object.keys(offered)).filter((focus) => offered[focus]);
  }

  /** The choice of focus outlasts a step that has nothing for it. @returns {Focus} */
  get shown() {
    if (this.focuses.includes(this.focus)) return this.focus;
    return this.pair && this.focus !== "cycle" ? "path" : "load";
  }

  /** The pair's path now, and in the first frame if that was another. */
  get paths() {
    if (!this.pair) return null;
    const [now, first] = [this.frame.follow(this.pair), this.frames[0].follow(this.pair)];
    return { now, former: String(now.channels) === String(first.channels) ? null : first };
  }

  /** The load of each channel. All steps share one scale, so that their colours compare. */
  get loads() {
    const values = this.run?.loads ?? this.frame.data.loads;
    const top = highest(this.run ? values : this.frames.map(({ data }) => data.maxLoad));
    return { values, top: top > 0 ? top : 1 };
  }

  /** @returns {Scene} */
  scene() {
    const { values, top } = this.loads;
    const faded = this.shown !== "load" || this.selected !== null || this.matches.length > 0;
    /** @type {Scene} */
    const scene = { values, top, floor: this.floor * top, faded, strokes: [], marks: [] };
    for (const { node, state } of this.frame.data.outages) {
      if (node === undefined || this.fabric.nodes[node].kind !== "switch" || state === "up") continue;
      this.#mark(scene, node, INK[state], ` ${state}`);
    }
    this.#addFocus(scene);
    this.#addSelection(scene);
    for (const node of this.matches) this.#mark(scene, node, INK.path, this.matches.length > 12 ? null : "");
    return scene;
  }

  /** A switch keeps its first mark. @param {Scene} scene @param {number} id @param {string} colour @param {string | null} [remark] */
  #mark({ marks }, id, colour, remark = "") {
    const node = this.fabric.home(id);
    if (node === undefined || marks.some((mark) => mark.node === node)) return;
    marks.push({ node, colour, label: remark === null ? undefined : this.fabric.label(node) + remark });
  }

  /** @param {Scene} scene */
  #addFocus(scene) {
    const { shown, paths } = this;
    if (shown === "detours") {
      const channels = this.detours.channels.filter((channel) => !paths?.now.channels.includes(channel));
      scene.strokes.push({ channels, colour: INK.detour, width: 1 });
    }
    if (paths && (shown === "path" || shown === "detours")) {
      const { now, former } = paths;
      const colour = now.loss ? INK.down : former ? INK.detour : INK.path;
      if (former) scene.strokes.push({ channels: former.channels, colour: INK.leaf, width: 1.6, dashed: true, arrows: true });
      scene.strokes.push({ channels: now.channels, colour, width: 2.6, arrows: true });
      now.switches.forEach((id, hop) => this.#mark(scene, id, colour, now.loss && hop === now.channels.length ? " loses it" : ""));
    }
    if (shown === "cycle") {
      const channels = this.cycle.map(({ channel }) => channel);
      scene.strokes.push({ channels, colour: INK.down, width: 3, arrows: true });
      for (const channel of channels) this.#mark(scene, this.fabric.channels[channel].from, INK.down);
    }
    const writes = shown === "writes" ? (this.frame.data.stage?.writes ?? []) : [];
    for (const [id, entries] of writes) this.#mark(scene, id, INK.write, writes.length > 12 ? null : `: ${some(entries, "entry")}`);
  }

  /** @param {Scene} scene */
  #addSelection(scene) {
    const { node, channel } = this.selected ?? {};
    if (channel !== undefined) {
      const { from, to } = this.fabric.channels[channel];
      scene.strokes.push({ channels: [channel], colour: INK.text, width: 2.5 });
      for (const end of [from, to]) this.#mark(scene, end, INK.text);
    } else if (node !== undefined) {
      const channels = (this.fabric.leaving[node] ?? []).filter((id) => this.frame.live[id]);
      if (this.shown === "load") scene.strokes.push({ channels, colour: INK.leaf, width: 1.1 });
      this.#mark(scene, node, INK.text);
    }
  }
}
