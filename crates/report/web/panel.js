// The figures and lists beside the map.

import { button, byId, count, el, facts, fill, list, percent, some, upTo } from "./dom.js";
/** @import { Child } from "./dom.js" */
/** @import { Search } from "./search.js" */
/** @import { View } from "./view.js" */

/** Fills a section, or hides one that has no title. @type {(id: string, title: Child, ...children: (Child | Child[])[]) => void} */
export function section(id, title, ...children) {
  byId(id).hidden = !title;
  fill(byId(id), title ? [el("h2", "", title), ...children.flat()] : []);
}

/** @type {(act: () => void, name: string, remark?: Child) => HTMLElement} */
const row = (act, name, remark) => button("row", act, el("span", "name", name), el("span", "remark", remark));

/** @type {(state: PartState) => HTMLElement} */
const stateTag = (state) => el("span", `tag ${state}`, state);

export class Panel {
  /** @param {View} view @param {Search} search @param {(part: Part) => void} select */
  constructor(view, search, select) {
    this.view = view;
    this.search = search;
    this.select = select;
  }

  show() {
    this.#verdict();
    this.#selection();
    this.#cycle();
    this.#lost();
    this.#stage();
    this.#outages();
    this.#detours();
    this.#path();
    this.#busiest();
    this.#missing();
  }

  /** @param {Part} part @param {Child} [remark] @param {string} [sign] */
  #partRow(part, remark, sign) {
    return row(() => this.select(part), this.view.fabric.describe(part, sign), remark);
  }

  /** @param {number} channel */
  #load(channel) {
    return (this.view.run ? percent : count)(this.view.loads.values[channel]);
  }

  #verdict() {
    const { split, cycle, lost, lostPairs, maxLoad, p99Load, meanHops } = this.view.frame.data;
    const faults = [
      this.view.run?.cycle.length && "deadlock in the simulation",
      cycle.length && "can deadlock",
      lost.length && (lostPairs ? `${some(lostPairs, "pair")} lost` : "routes of switches lost"),
      split && "fabric split",
    ];
    const text = faults.filter(Boolean).join(", ");
    fill(byId("verdict"), text ? text[0].toUpperCase() + text.slice(1) : "Proved: no pair lost, no deadlock");
    byId("verdict").className = text ? "badge bad" : "badge good";
    const figures = { "max load": count(maxLoad), "99th percentile": count(p99Load), "mean hops": meanHops.toFixed(2) };
    fill(byId("figures"), Object.entries(figures).map(([name, value]) => el("div", "", el("b", "", value), name)));
  }

  #selection() {
    const { selected: part, fabric, frame } = this.view;
    if (!part) return section("selection", null);
    const close = button("close", () => this.view.set({ selected: null, matches: [] }), "×");
    close.ariaLabel = "Clear the selection";
    const name = el("h3", "", part.node === undefined ? fabric.describe(part) : fabric.nodes[part.node].name);
    const state = frame.state(part);
    const tag = state !== "up" && stateTag(state);
    if (part.node !== undefined) return section("selection", fabric.nodes[part.node].kind, close, name, tag, this.#node(part.node));
    const { reverse, rate } = fabric.channels[part.channel];
    const ends = [part.channel, reverse].map((id) => this.#partRow({ node: fabric.channels[id].from }, `sends ${this.#load(id)}`));
    return section("selection", "cable", close, name, tag, facts(["Part", el("code", "", fabric.key(part))], ["Rate", rate]), ends);
  }

  /** @param {number} id @returns {Child[]} */
  #node(id) {
    const { fabric, frame } = this.view;
    const { kind, name, guid, coordinates, lid, lids, home } = fabric.nodes[id];
    const common = [
      facts(
        ["GUID", el("code", "", guid)],
        ["LID", lids > 1 ? `${lid} to ${lid + lids - 1}` : String(lid)],
        coordinates !== null && coordinates !== name && ["Place", coordinates],
      ),
      el("div", "actions", button("", () => this.search.setEnds({ from: id }), "Path from here"), button("", () => this.search.setEnds({ lid }), "Path to here")),
    ];
    if (kind !== "switch") return [...common, home && this.#partRow({ node: home[0] }, `port ${home[1]}`)];
    const cable = (/** @type {number} */ channel) => {
      const { port, to } = fabric.channels[channel];
      return row(() => this.select({ channel }), `${port} → ${fabric.label(to)}`, frame.live[channel] ? this.#load(channel) : stateTag("down"));
    };
    const portOf = (/** @type {number} */ node) => fabric.nodes[node].home?.[1] ?? 0;
    const adapter = (/** @type {number} */ node) => this.#partRow({ node }, `port ${portOf(node)}`);
    const [cables, adapters] = [fabric.leaving[id], fabric.adapters[id].toSorted((a, b) => portOf(a) - portOf(b))];
    return [
      ...common,
      ...(cables.length ? [el("h4", "", `${some(cables.length, "cable")}, by port, with the load sent`), list(cables, 5, cable)] : []),
      ...(adapters.length ? [el("h4", "", some(adapters.length, "adapter")), list(adapters, 3, adapter)] : []),
    ];
  }

  #cycle() {
    const { cycle, fabric, run } = this.view;
    const title = run?.cycle.length ? `Deadlock in ${run.name}` : `Cycle of ${some(cycle.length, "channel")}`;
    const turns = list(cycle, 12, ({ channel, text, pair }) => {
      const act = () => (pair ? this.view.set({ pair, focus: "path" }) : this.select({ channel }));
      return button("row two", act, el("span", "name", fabric.describe({ channel }, "→")), el("span", "remark", text));
    });
    section("cycle", cycle.length > 0 && title, el("p", "", "A packet of each pair holds its channel and waits for the next."), turns);
  }

  #lost() {
    const { lost } = this.view.frame.data;
    const rows = lost.map((pair) => row(() => this.view.set({ pair, focus: "path" }), `to ${pair.cause}`, count(pair.routes)));
    section("lost", lost.length > 0 && "Lost routes", rows);
  }

  #stage() {
    const { frames, frame } = this.view;
    const { stage, title } = frame.data;
    if (!stage) return section("stage", null);
    const entries = stage.writes.reduce((sum, [, entries]) => sum + entries, 0);
    const traffic = stage.interrupted ? el("b", "alarm", `interrupts ${some(stage.interrupted, "destination")}`) : "hitless";
    return section(
      "stage",
      `${title} of ${frames.filter(({ data }) => data.stage).length}`,
      facts(
        ["Writes", `${some(entries, "entry")} in ${some(stage.blocks, "block")}`],
        ["Starts", stage.waits ? "once earlier packets have left" : "without a pause"],
        ["Traffic", traffic],
        !stage.deadlockFree && ["Deadlock", el("b", "alarm", "not ruled out")],
      ),
      list(stage.writes, 3, ([node, entries]) => this.#partRow({ node }, some(entries, "entry"))),
    );
  }

  #outages() {
    const { outages } = this.view.frame.data;
    section("outages", outages.length > 0 && "Out of service", list(outages, 6, (part) => this.#partRow(part, stateTag(part.state))));
  }

  #detours() {
    const { pairs, lengths } = this.view.detours;
    const rows = list(lengths, 5, ({ extra, pairs, example }) => {
      const length = extra ? `${some(Math.abs(extra), "hop")} ${extra > 0 ? "longer" : "shorter"}` : "same length";
      return row(() => this.view.set({ pair: example, focus: "detours" }), length, some(pairs, "pair"));
    });
    section("detours", pairs > 0 && `Detours of ${some(pairs, "host pair")}`, rows);
  }

  #path() {
    const { paths, fabric } = this.view;
    if (!paths) return fill(byId("hops"));
    const { now, former } = paths;
    const hops = now.switches.map((node, hop) => {
      const channel = now.channels[hop];
      return this.#partRow({ node }, channel !== undefined && `port ${fabric.channels[channel].port} · load ${this.#load(channel)}`);
    });
    const before = former && !former.loss ? `, where it took ${former.channels.length}` : "";
    const outcome = now.loss ? el("p", "alarm", `Lost to ${now.loss}.`) : el("p", "", `Arrives in ${some(now.channels.length, "hop")}${before}.`);
    return fill(byId("hops"), el("div", now.loss ? "route lost" : former ? "route moved" : "route", hops), outcome);
  }

  #busiest() {
    const { values } = this.view.loads;
    const channels = upTo(values.length).filter((id) => values[id] > 0).sort((a, b) => values[b] - values[a]);
    section("busiest", channels.length > 0 && "Busiest channels", list(channels.slice(0, 100), 6, (channel) => this.#partRow({ channel }, this.#load(channel), "→")));
  }

  #missing() {
    const { fabric } = this.view;
    const rows = list(fabric.shape.missing, 4, (ends) =>
      row(() => this.view.set({ matches: ends, selected: null }), ends.map((end) => fabric.label(end)).join(" ~ ")),
    );
    section("missing", fabric.shape.missing.length > 0 && some(fabric.shape.missing.length, "missing cable"), rows);
  }
}
