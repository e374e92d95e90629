// The one place where Plotly is set up.
//
// Plotly's date axes know no time zones, so an hour that a clock change repeats would be drawn over itself.
// A time axis here is therefore a plain number line of true instants, in milliseconds, with ticks that we write.
(() => {
  const SECOND = 1000, MINUTE = 60 * SECOND, HOUR = 60 * MINUTE, DAY = 24 * HOUR, MONTH = 30.5 * DAY;
  const MONTHS = "Jan Feb Mar Apr May Jun Jul Aug Sep Oct Nov Dec".split(" ");
  const TICK_STEPS = [
    [1, [1, 10, 50, 100, 500]], [SECOND, [1, 2, 5, 15, 30]], [MINUTE, [1, 2, 5, 10, 15, 30]],
    [HOUR, [1, 2, 3, 6, 12]], [DAY, [1, 2, 4, 7, 14]], [MONTH, [1, 2, 3, 6, 12, 24, 60, 120, 1200]],
  ].flatMap(([unit, counts]) => counts.map((count) => count * unit));
  const TICK_PIXELS = 72;
  const COLOURS = ["surface", "sunken", "line", "edge", "text", "muted", "accent", "good", "warn", "high", "bad"];
  const CONFIG = { displayModeBar: false, showSendToCloud: false, showTips: false, showAxisDragHandles: false };

  const zone = document.documentElement.dataset.zone;
  const offsets = new Intl.DateTimeFormat("en-US", { timeZone: zone, timeZoneName: "longOffset" });
  const offsetText = (time) => offsets.format(time).split("GMT")[1] || "+00:00";

  function offset(time) {
    const [hours, minutes] = offsetText(time).slice(1).split(":");
    return (offsetText(time)[0] === "+" ? 1 : -1) * (hours * HOUR + minutes * MINUTE);
  }

  /** A Date whose UTC fields read as the user's clock did. */
  const wall = (time) => new Date(time + offset(time));
  const day = (date) => `${date.getUTCDate()} ${MONTHS[date.getUTCMonth()]}`;
  const clock = (date, step) => date.toISOString().slice(11, step < SECOND ? 23 : step < MINUTE ? 19 : 16);
  const iso = (time) => wall(time).toISOString().slice(0, 19).replace("T", " ") + offsetText(time);

  function when(time, step = time % MINUTE ? SECOND : MINUTE) {
    const date = wall(time);
    return `${day(date)} ${date.getUTCFullYear()}, ${clock(date, step)}`;
  }

  function ticks([start, end], pixels) {
    const step = TICK_STEPS.find((step) => (pixels * step) / (end - start) >= TICK_PIXELS) ?? TICK_STEPS.at(-1);
    const from = wall(start), shift = offset(start), tickvals = [];
    for (let index = 0; index < 60; index++) {
      const local = step >= MONTH
        ? Date.UTC(from.getUTCFullYear(), (index * step) / MONTH)
        : (Math.ceil(from / step) + index) * step;
      const time = local - (step <= HOUR ? shift : offset(local - offset(local)));
      if (time > end) break;
      if (time >= start) tickvals.push(time);
    }
    const ticktext = tickvals.map(wall).map((date, index, dates) => {
      if (step >= MONTH) return `${MONTHS[date.getUTCMonth()]} ${date.getUTCFullYear()}`;
      if (step >= DAY) return index ? day(date) : `${day(date)} ${date.getUTCFullYear()}`;
      if (date % DAY === 0) return `<b>${day(date)}</b>`;
      return index || dates.some((other) => other % DAY === 0) ? clock(date, step) : `${day(date)}, ${clock(date, step)}`;
    });
    return { tickvals, ticktext };
  }

  let palette;
  function colours() {
    if (palette) return palette;
    const probe = document.body.appendChild(document.createElement("span"));
    palette = { font: getComputedStyle(probe).fontFamily };
    for (const name of COLOURS) {
      probe.style.color = `var(--${name})`;
      palette[name] = getComputedStyle(probe).color;
    }
    probe.remove();
    return palette;
  }

  const fade = (colour, alpha) => colour.replace("rgb(", "rgba(").replace(")", `, ${alpha})`);

  /** Plotly reads tags, entities and %{templates} in every text. */
  const text = (words) => String(words).replace(/[&<>%$]/g, (character) => `&#${character.charCodeAt(0)};`);

  function merged(defaults, own) {
    const result = { ...defaults, ...own };
    for (const key in defaults) if (own[key]?.constructor === Object) result[key] = merged(defaults[key], own[key]);
    return result;
  }

  function themed(layout, c) {
    const axis = { gridcolor: c.line, linecolor: c.line, zeroline: false, ticks: "", ticklabelstandoff: 4, title: { font: { size: 11 }, standoff: 8 } };
    const axes = Object.keys(layout).filter((key) => /^[xy]axis/.test(key));
    return merged({
      ...Object.fromEntries(["xaxis", "yaxis", ...axes].map((key) => [key, axis])),
      font: { family: c.font, size: 11, color: c.muted },
      colorway: [c.accent, c.high, c.good, c.warn, c.bad, c.muted],
      paper_bgcolor: "rgba(0,0,0,0)",
      plot_bgcolor: "rgba(0,0,0,0)",
      margin: { l: 52, r: 16, t: 12, b: 42 },
      showlegend: false,
      legend: { orientation: "h", x: 0, y: 1, yanchor: "bottom" },
      hoverlabel: { bgcolor: c.surface, bordercolor: c.edge, font: { family: c.font, size: 12, color: c.text } },
      selectdirection: "h",
      newselection: { line: { color: c.accent } },
    }, layout);
  }

  function onTimeAxis(data, layout) {
    const times = data.flatMap((trace) => (trace.x?.length ? [trace.x[0], trace.x.at(-1)] : []));
    const range = layout.xaxis.range ?? (times.length ? [Math.min(...times), Math.max(...times) + 1] : [0, DAY]);
    const title = { text: `Times in ${zone}`, ...layout.xaxis.title };
    Object.assign(layout.xaxis, { type: "linear", range: [...range], title, tickangle: 0 }, ticks(range, plotWidth(layout)));
    for (const trace of data) {
      if (trace.hoverinfo || trace.hovertemplate || trace.hovertext) continue;
      trace.hovertext = trace.x.map((time) => when(time));
      trace.hovertemplate = "<b>%{y:,.4~g}</b><br>%{hovertext}<extra></extra>";
    }
  }

  const plotWidth = (layout) => layout.width - layout.margin.l - layout.margin.r;
  const builders = new Map();
  const redraw = (element) => (element.isConnected ? draw(element, builders.get(element)) : discard(element));
  const sizes = new ResizeObserver((entries) => {
    for (const { target } of entries) if (target.clientWidth && target.clientWidth !== target.layout.width) redraw(target);
  });

  function retick(element) {
    const { tickvals, ticktext } = ticks(element.layout.xaxis.range, plotWidth(element.layout));
    if (String(tickvals) === String(element.layout.xaxis.tickvals)) return;
    Plotly.relayout(element, { "xaxis.tickvals": tickvals, "xaxis.ticktext": ticktext });
  }

  /** Draw or update a chart. `build(colours)` returns { data, layout }, and runs again for a new theme or width. */
  function draw(element, build) {
    const { data, layout: own = {}, config } = build(colours());
    const layout = themed({ width: element.clientWidth || 700, height: element.clientHeight || 280, ...own }, colours());
    if (layout.xaxis.time) onTimeAxis(data, layout);
    const drawn = Plotly.react(element, data, layout, { ...CONFIG, doubleClick: "reset", ...config });
    if (!builders.has(element)) {
      sizes.observe(element);
      if (layout.xaxis.time) element.on("plotly_relayout", () => retick(element));
    }
    builders.set(element, build);
    return drawn;
  }

  function discard(element) {
    if (!builders.delete(element)) return;
    sizes.unobserve(element);
    Plotly.purge(element);
  }

  /** Call back with the instants that were dragged over, on a chart whose dragmode is "select". */
  function onSelect(element, callback) {
    element.on("plotly_selected", (event) => {
      if (!event?.range) return;
      const [start, end] = event.range.x.map(Math.round).sort((a, b) => a - b);
      Plotly.update(element, { selectedpoints: [null] }, { selections: [] }).then(() => callback(start, end));
    });
  }

  /** A trace of a thinned series. A reading between two gaps is doubled, since a line needs two ends. */
  function line(series, colour, extra = {}) {
    const x = [], y = [];
    series.y.forEach((value, index) => {
      const alone = value !== null && series.y[index - 1] == null && series.y[index + 1] == null;
      x.push(series.x[index]), y.push(value);
      if (alone) x.push(series.x[index] + 1), y.push(value);
    });
    return merged({ type: "scatter", mode: "lines", x, y, line: { color: colour, width: 1.5, simplify: false } }, extra);
  }

  const span = (x0, x1, colour) => ({
    type: "rect", yref: "paper", x0, x1, y0: 0, y1: 1, layer: "below", fillcolor: fade(colour, 0.13), line: { width: 0 },
  });

  const rule = (y, colour, label = "") => ({
    type: "line", xref: "paper", x0: 0, x1: 1, y0: y, y1: y, line: { color: colour, width: 1, dash: "4px,3px" },
    label: { text: text(label), textposition: "end", yanchor: "bottom", font: { size: 11, color: colour } },
  });

  document.addEventListener("themechange", () => {
    palette = undefined;
    [...builders.keys()].forEach(redraw);
  });
  document.addEventListener("htmx:beforeCleanupElement", ({ target }) => discard(target));

  window.Charts = { draw, discard, onSelect, line, span, rule, fade, text, when, iso, zone };
})();
