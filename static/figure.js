// The linked charts of an episode or an asset: zooming, fetching detail, shading, and the readout under the pointer.
(() => {
  const SHORTEST = 100, LONGEST = 50 * 365 * 864e5; // ranges, in milliseconds
  const LEAST_DRAG = 5; // pixels
  const STATISTICS = { spread: "variation", slope: "change", changes: "switches", on: "share on" };
  const figures = new WeakMap();

  function make(tag, className, ...children) {
    const element = Object.assign(document.createElement(tag), { className });
    element.append(...children);
    return element;
  }

  /** With two digits of `detail`, or else with seven of its own. */
  function written(value, detail) {
    const decimals = Math.min(Math.max(Math.ceil(Math.log10(100 / detail)) - 1, 0), 20);
    const digits = detail ? { maximumFractionDigits: decimals } : { maximumSignificantDigits: 7 };
    return value.toLocaleString("en-GB", { ...digits, signDisplay: "negative" }).replace("-", "−");
  }

  /** The value nearest to a time, or null in a gap. */
  function valueAt({ x, y }, time, reach) {
    const next = x.findIndex((other) => other >= time), previous = (next < 0 ? x.length : next) - 1;
    if (y[previous] != null && y[next] != null) reach = Infinity;
    const nearest = next >= 0 && !(time - x[previous] < x[next] - time) ? next : previous - (y[previous] === null);
    return Math.abs(x[nearest] - time) <= reach ? { time: x[nearest], value: y[nearest] } : null;
  }

  class Figure {
    constructor(root) {
      this.root = root;
      this.data = JSON.parse(this.part("script").textContent);
      this.home = this.data.range;
      this.view = { range: this.data.range, readingsOnly: false };
      root.addEventListener("click", ({ target }) => this.press(target.closest("button") ?? root));
      const area = this.part(".pointer-area");
      area.addEventListener("dblclick", () => this.reset());
      area.addEventListener("pointerdown", (event) => this.startDrag(event));
      area.addEventListener("pointermove", (event) => this.point(event));
      area.addEventListener("pointerup", (event) => this.endDrag(event));
      area.addEventListener("pointercancel", () => (this.select(null), this.hideReadout()));
      // A finger leaves as soon as it is lifted, so what it asked for stays until the next touch.
      area.addEventListener("pointerleave", ({ pointerType }) => pointerType !== "touch" && this.hideReadout());
      root.addEventListener("pointerdown", () => this.hideReadout(), { capture: true });
    }

    part(selector) {
      return this.root.querySelector(selector);
    }

    /** Lay an element over a stretch of the time axis. */
    place(element, start, end) {
      const [from, to] = this.view.range;
      const [left, right] = [start, end].map((time) => 100 * Math.min(Math.max((time - from) / (to - from), 0), 1));
      Object.assign(element.style, { left: `${left}%`, width: `${right - left}%` });
      element.hidden = end < from || start > to;
      return element;
    }

    mark([start, end, tone, text, episode]) {
      const mark = make(episode ? "a" : "span", `mark ${tone}`);
      mark.title = `${text}\n${Charts.when(start)} to ${Charts.when(end)}`;
      if (episode) Object.assign(mark, { href: `/episodes/${episode}/`, tabIndex: -1 });
      return this.place(mark, start, end);
    }

    annotate() {
      const { tracks, episode, unscored = [], heat, signals, quiet, lanes } = this.data;
      const shade = (kind, start, end, text = "") => this.place(make("div", `${kind}-shade`, make("span", "", text)), start, end);
      const maintenance = tracks.find((track) => track.name === "Maintenance")?.marks ?? [];
      this.part(".shades").replaceChildren(
        ...unscored.map(([start, end, reason]) => shade(reason === "Training" ? "training" : "gap", start, end, reason)),
        ...maintenance.map(([start, end]) => shade("maintenance", start, end)),
        ...(episode ? [shade("episode", ...episode)] : []),
      );
      this.part("[data-tracks]").replaceChildren(...tracks.map(({ name, marks, more }) =>
        make("div", "track", more ? `${name} (zoom in for all)` : name, make("div", "", ...marks.map((mark) => this.mark(mark)).reverse())),
      ));
      this.part("[data-zone]").textContent = `Times in ${Charts.zone}`;
      this.part("[data-range]")?.replaceChildren(this.view.range.map((time) => Charts.when(time, 60_000)).join(" to "));
      if (this.selected) this.place(this.part(".selection"), ...this.selected);
      this.part("[data-limit-key]").hidden = !lanes.some((lane) => Lanes.limitsOf(lane, this.view.readingsOnly).length);
      if (!heat) return;
      this.part("[data-wide-key]").hidden = this.view.readingsOnly || !lanes.some((lane) => lane.wide);
      const [start, end] = this.view.range;
      this.part("[data-heat]").replaceChildren(...heat.map(({ signal, name }) => Object.assign(make("a", "heat-row truncate", name), {
        href: `${this.root.dataset.timeline}?${new URLSearchParams({ signal, start, end })}`,
        title: `Show ${name} on the timeline`,
      })));
      const some = heat.length + quiet < signals ? `${heat.length} of ${signals} signals. ` : quiet ? `${quiet} more kept within range. ` : "";
      this.part("[data-heat-note]").textContent = `${some}The stronger the colour, the further outside the expected range.`;
    }

    measure() {
      const box = (element) => element && { top: element.offsetTop, height: element.offsetHeight };
      const area = this.part(".pointer-area"), chart = this.part(".chart");
      const firstPlot = this.part(".lane-plot")?.offsetTop ?? 0;
      this.root.style.setProperty("--tracks", `${Math.max(firstPlot - this.part(".shades").offsetTop, 0)}px`);
      return (this.boxes = {
        intensity: box(this.part("[data-intensity] .lane-plot")),
        lanes: [...this.root.querySelectorAll("[data-lane] .lane-plot")].map(box),
        heat: box(this.part("[data-heat]")),
        top: area.offsetTop,
        bottom: chart.offsetHeight || 280,
        left: area.offsetLeft - chart.offsetLeft,
        right: chart.offsetLeft + chart.offsetWidth - area.offsetLeft - area.offsetWidth,
      });
    }

    async draw() {
      this.annotate();
      await Charts.draw(this.part(".chart"), (colours) => Lanes.build(this.data, this.measure(), this.view, colours));
      this.root.dataset.drawn = this.data.range;
    }

    show(range) {
      const [start, end] = range.map(Math.round);
      if (end - start < SHORTEST || end - start > LONGEST) return;
      this.root.dispatchEvent(new CustomEvent("evidence:range", { bubbles: true, detail: { start, end } }));
      this.load([start, end]);
    }

    /** Draw a range at once with what is at hand, then again with its detail. */
    async load([start, end]) {
      this.view.range = [start, end];
      this.request?.abort();
      const { signal } = (this.request = new AbortController());
      const url = new URL(this.root.dataset.figure, location.href);
      url.search = new URLSearchParams([
        ...Object.entries({ start, end, readings: this.view.readingsOnly }),
        ...this.data.lanes.flatMap(({ signal, statistic }) => Object.entries({ signal, statistic })),
      ]);
      this.root.ariaBusy = "true";
      try {
        const [response] = await Promise.all([fetch(url, { signal }), this.draw()]);
        if (!response.ok) throw new Error(response.statusText);
        this.data = await response.json();
        if (this.root.isConnected) await this.draw();
      } catch {
        if (signal.aborted) return;
        App.toast("The chart’s detail could not be fetched. Reload the page.", "error");
      }
      this.root.ariaBusy = null;
    }

    reset() {
      this.show(this.home);
    }

    press(button) {
      const [start, end] = this.view.range;
      if (button.matches("[data-reset]")) this.reset();
      if (button.matches("[data-move]")) {
        const shares = button.dataset.move.split(" ");
        this.show([start + shares[0] * (end - start), end + shares[1] * (end - start)]);
      }
      if (button.matches("[data-readings]")) {
        button.ariaPressed = this.view.readingsOnly = !this.view.readingsOnly;
        this.show(this.view.range);
      }
    }

    timeAt({ clientX }) {
      const { left, width } = this.part(".pointer-area").getBoundingClientRect(), [start, end] = this.view.range;
      return Math.round(start + (end - start) * Math.min(Math.max((clientX - left) / width, 0), 1));
    }

    select(range) {
      this.selected = range?.toSorted((a, b) => a - b);
      if (range) return this.place(this.part(".selection"), ...this.selected);
      this.part(".selection").hidden = true;
      this.dragFrom = null;
    }

    startDrag(event) {
      if (event.button || event.target.closest("button")) return;
      this.dragFrom = { clientX: event.clientX };
      event.currentTarget.setPointerCapture(event.pointerId);
      this.point(event);
    }

    /** A drag zooms, unless the page takes the selection for itself by cancelling the event. */
    endDrag(event) {
      if (!this.dragFrom) return;
      if (Math.abs(event.clientX - this.dragFrom.clientX) < LEAST_DRAG) return this.select(null);
      this.select([this.timeAt(this.dragFrom), this.timeAt(event)]);
      this.dragFrom = null;
      const [start, end] = this.selected;
      const selection = new CustomEvent("evidence:select", { bubbles: true, cancelable: true, detail: { start, end } });
      if (!this.root.dispatchEvent(selection)) return;
      this.select(null);
      this.show([start, end]);
    }

    readout(time, y) {
      const { intensity, lanes, steps, heat } = this.data, box = this.boxes.heat;
      const row = box && heat[Math.floor(((y - box.top) / box.height) * heat.length)];
      if (row) {
        const distance = row.distances[Math.floor((time - steps.start) / steps.step)];
        const words = distance > 1 ? `${distance} times as far from expected as is normal` : "within its expected range";
        return [[row.name, distance == null ? "not scored" : words]];
      }
      const reach = (this.view.range[1] - this.view.range[0]) / 200;
      const score = intensity && valueAt(intensity, time, reach)?.value;
      const rows = lanes.map((lane) => {
        const { front, judged } = Lanes.shown(lane, this.view.readingsOnly);
        const point = valueAt(front, time + (judged && lane.summarised ? this.data.window / 2 : 0), reach);
        const name = judged && STATISTICS[lane.statistic] ? `${lane.name}, ${STATISTICS[lane.statistic]}` : lane.name;
        if (point?.value == null) return [name, "no data"];
        const expected = judged && Lanes.expectedAt(lane, steps, point.time);
        if (!expected) return [name, `${written(point.value)} ${lane.unit}`];
        const [actual, low, high] = [point.value, ...expected].map((value) => written(value, expected[1] - expected[0]));
        return [name, `${actual} ${lane.unit}`.trim() + `, expected ${low} to ${high}`];
      });
      return intensity ? [["Intensity", score == null ? "not scored" : written(score, score / 5)], ...rows] : rows;
    }

    hideReadout() {
      this.part(".crosshair").hidden = this.part(".tooltip").hidden = true;
    }

    point(event) {
      const time = this.timeAt(event), body = this.part(".figure-body").getBoundingClientRect(), tooltip = this.part(".tooltip");
      if (this.dragFrom && event.clientX !== this.dragFrom.clientX) this.select([this.timeAt(this.dragFrom), time]);
      this.place(this.part(".crosshair"), time, time);
      const [x, y] = [event.clientX - body.left, event.clientY - body.top];
      tooltip.replaceChildren(
        make("b", "", Charts.when(time, (this.view.range[1] - this.view.range[0]) / 100)),
        ...this.readout(time, y).map(([name, value]) => make("div", "", make("span", "muted truncate", name), value)),
      );
      tooltip.hidden = false;
      tooltip.style.left = "0";
      const left = x + 14 + tooltip.offsetWidth > body.width ? x - 14 - tooltip.offsetWidth : x + 14;
      Object.assign(tooltip.style, { left: `${Math.max(left, 0)}px`, top: `${Math.min(y + 14, body.height - tooltip.offsetHeight)}px` });
    }
  }

  const within = (root) => [...root.querySelectorAll("[data-figure]")];

  /** The figure of an element, drawn on first use. */
  function figure(element) {
    if (!figures.has(element)) {
      const created = new Figure(element);
      created.drawn = created.draw();
      figures.set(element, created);
    }
    return figures.get(element);
  }

  window.Evidence = {
    figure,
    /** Draw the figures under `root`, which may be hidden as long as it is laid out. */
    draw: (root) => Promise.all(within(root).map((element) => figure(element).drawn)),
    discard(root) {
      for (const element of within(root)) {
        figures.get(element)?.request?.abort();
        figures.delete(element);
        Charts.discard(element.querySelector(".chart"));
      }
    },
  };
})();
