// The small charts below an episode's own: the last 90 days, sister machines, and a scatter. Each is fetched only
// once it has stayed in sight for a moment, so that stepping through the queue costs nothing more.
(() => {
  const PAUSE = 300; // milliseconds
  const known = (values) => values.filter((value) => value !== null);
  const value = (data) => `<b>%{y:,.4~g} ${Charts.text(data.unit)}</b>`;
  const hover = (data, series, name = "") => ({
    hovertext: series.x.map((time) => Charts.when(time, 60_000)),
    hovertemplate: `${name && `${Charts.text(name)}<br>`}${value(data)}<br>%{hovertext}<extra></extra>`,
  });

  /** A line whose hover texts stay with their points where `Charts.line` doubles one. */
  function line(data, series, colour, width, name) {
    const trace = Charts.line(series, colour, { line: { width, shape: data.digital ? "vh" : "linear" } });
    return { ...trace, ...hover(data, trace, name) };
  }

  /** What all three share: no zooming, the unit, and the limits that are near enough to draw. */
  function layoutFor(data, values, c, { xaxis, shapes = [] }) {
    const [low, high] = Lanes.withLimits([Math.min(...values), Math.max(...values)], data.limits);
    const limits = data.limits.filter((limit) => low <= limit && limit <= high);
    const margin = (high - low) / 10 || Math.abs(high) / 20 || 1;
    const scale = data.digital
      ? { range: [-0.1, 1.1], tickvals: [0, 1], ticktext: ["off", "on"] }
      : { range: [low - margin, high + margin * (limits.includes(high) ? 2 : 1)], nticks: 5 };
    const rules = limits.map((limit) => Charts.rule(limit, c.warn, Lanes.limitText(limit, data.unit)));
    for (const rule of rules) rule.label.textposition = "start";
    return {
      margin: { l: 46, r: 8, t: 6, b: 42 }, dragmode: false, hovermode: "closest",
      xaxis: { fixedrange: true, ...xaxis }, yaxis: { fixedrange: true, automargin: true, showline: false, ...scale },
      shapes: [...shapes, ...rules],
    };
  }

  /** The episode's shade is at least a sliver, however short it was. */
  function overTime(data, values, c) {
    const [start, end] = data.episode, sliver = (data.range[1] - data.range[0]) / 250;
    const shade = Charts.span(Math.min(start, end - sliver), Math.max(end, start + sliver), c.high);
    if (end - start > 8 * sliver) shade.fillcolor = Charts.fade(c.high, 0.06);
    return layoutFor(data, values, c, { xaxis: { time: true, range: data.range }, shapes: [shade] });
  }

  function strip(data, c) {
    const { mean, low, high, marks } = data, step = mean.x[1] - mean.x[0];
    const layout = overTime(data, known([...low, ...high]), c);
    const spread = {
      type: "bar", name: "range", hoverinfo: "skip", x: mean.x, base: low, width: step, marker: { color: Charts.fade(c.muted, 0.28), line: { width: 0 } },
      y: high.map((top, index) => (top === null ? null : top - low[index])),
    };
    const others = {
      type: "scatter", mode: "markers", name: "episodes", cliponaxis: false, marker: { symbol: "triangle-up", size: 8, color: c.high },
      x: marks.map(([start]) => Math.max(start, data.range[0])), y: marks.map(() => layout.yaxis.range[0]),
      hovertext: marks.map(([start]) => Charts.when(start)), hovertemplate: "An episode began<br>%{hovertext}<extra></extra>",
    };
    return { data: [spread, { ...line(data, mean, c.text, 1.5), name: "mean" }, others], layout };
  }

  function sisters(data, c) {
    const lines = data.sisters.map((sister) => line(data, sister, Charts.fade(sister.affected ? c.high : c.muted, 0.55), 1, sister.name));
    const values = known([data.own, ...data.sisters].flatMap((series) => series.y));
    return { data: [...lines, line(data, data.own, c.text, 1.75, "This machine")], layout: overTime(data, values, c) };
  }

  function scatter(data, c) {
    const dots = (points, name, marker) => ({
      type: "scatter", mode: "markers", name, ...points, marker, hovertemplate: `${name}<br>${value(data)} at %{x:,.4~g}<extra></extra>`,
    });
    const xaxis = { title: { text: Charts.text(data.across) }, nticks: 6 };
    return {
      data: [
        dots(data.healthy, "Healthy", { size: 3.5, color: Charts.fade(c.muted, 0.35) }),
        dots(data.during, "This episode", { size: 5.5, symbol: "diamond", color: Charts.fade(c.bad, 0.65) }),
        dots(data.quoted, "The moment quoted", { size: 12, symbol: "circle-open", color: c.text, line: { width: 1.5 } }),
      ],
      layout: layoutFor(data, [data.healthy, data.during, data.quoted].flatMap((points) => points.y), c, { xaxis }),
    };
  }

  const BUILDERS = { strip, sisters, scatter };

  async function load(panel) {
    const part = (selector) => panel.querySelector(selector);
    const response = await Desk.ask(panel.dataset.source).catch(() => null);
    if (response?.status === 204) return panel.remove(); // it has nothing to show
    const data = response?.ok ? await response.json().catch(() => null) : null;
    panel.ariaBusy = null;
    if (!data) return (part("[data-finding]").textContent = "This chart could not be fetched. Reload the page.");
    if (!panel.isConnected) return;
    part("h2").textContent = data.title;
    part("[data-finding]").textContent = data.finding;
    part("[data-key-text]").textContent = data.key;
    if (part(".swatch.affected")) part(".swatch.affected").hidden = !data.sisters.some((sister) => sister.affected);
    if (part("a")) part("a").search += `&start=${data.range[0]}&end=${data.range[1]}`;
    await Charts.draw(part(".chart"), (colours) => BUILDERS[panel.dataset.panel](data, colours));
    panel.dataset.loaded = "";
  }

  const timers = new WeakMap();
  const inSight = new IntersectionObserver((entries) => {
    for (const { target, isIntersecting } of entries) {
      clearTimeout(timers.get(target));
      if (isIntersecting) timers.set(target, setTimeout(() => target.isConnected && (inSight.unobserve(target), load(target)), PAUSE));
    }
  }, { rootMargin: "200px" });

  let panels = [];
  document.addEventListener("episodeshown", ({ target }) => {
    inSight.disconnect();
    for (const panel of panels) Charts.discard(panel.querySelector(".chart"));
    panels = target.querySelectorAll("[data-panel]");
    for (const panel of panels) inSight.observe(panel);
  });
})();
