// Turns a figure's data into Plotly traces. Every lane is scaled onto one y axis that counts pixels from the top,
// and all lanes share a trace for each kind of line: a subplot for each signal takes several times as long to draw.
(() => {
  const PADDING = 9;
  const CROWDED = 4000; // pixels that a line climbs and falls, past which it is drawn lighter so as not to hide its band
  const LIMIT_REACH = 1.5; // a limit is drawn to scale if it lies within this many of a lane's own heights
  const [plain, compact] = ["standard", "compact"].map((notation) => new Intl.NumberFormat("en-US", { notation, maximumSignificantDigits: 7 }));
  const short = (value) => (Math.abs(value) < 1e5 ? plain : compact).format(value).replace("-", "−");
  const known = (values = []) => values.filter((value) => value !== null);
  const median = (values) => known(values).sort((a, b) => a - b)[known(values).length >> 1];
  const travel = (places) => places.reduce((sum, place, i) => sum + Math.abs(place - (places[i - 1] ?? place)), 0);
  const visible = (series, [start, end]) => series.y.filter((y, i) => y !== null && !(series.x[i + 1] < start) && !(series.x[i - 1] > end));

  /** Maps values onto a lane's pixels, and keeps them inside it. */
  function scale([low, high], { top, height }) {
    const place = (value) => top + height - PADDING - ((height - 2 * PADDING) * (value - low)) / (high - low);
    return (value) => (value === null ? null : Math.min(Math.max(place(value), top + 1), top + height - 1));
  }

  function extent(values) {
    const [low, high] = values.length ? [Math.min(...values), Math.max(...values)] : [0, 1];
    const margin = low === high ? Math.abs(low) / 20 || 1 : 0;
    return [low - margin, high + margin];
  }

  function roundValues([low, high]) {
    const unit = 10 ** Math.floor(Math.log10((high - low) / 2));
    const step = [5, 2, 1].map((count) => count * unit).find((step) => Math.floor(high / step) > Math.ceil(low / step));
    return [Math.ceil(low / step) * step + 0, Math.floor(high / step) * step + 0];
  }

  function expectedAt(lane, steps, time) {
    const index = Math.ceil((time - steps.start) / steps.step) - 1;
    return expectedIn(lane, lane, index) ?? expectedIn(lane, lane.wide, index);
  }

  /** The range that the model expected in a step, within what its statistic can be. */
  function expectedIn(lane, band, index) {
    if (band?.low?.[index] == null) return null;
    const least = ["spread", "changes", "on"].includes(lane.statistic) ? 0 : -Infinity;
    const most = lane.statistic === "on" ? 1 : Infinity;
    return [band.low[index], band.high[index]].map((value) => Math.min(Math.max(value, least), most));
  }

  /** The series that a lane shows in front, and the one behind it. */
  function shown(lane, readingsOnly) {
    if (!lane.actual || (readingsOnly && lane.readings)) return { front: lane.readings ?? { x: [], y: [] } };
    return { front: lane.actual, judged: true, behind: lane.level ? lane.readings : undefined };
  }

  /** The engineer's limits are on readings, so they say nothing of a lane that shows a variation or a rate. */
  const limitsOf = (lane, readingsOnly) => (lane.level || !shown(lane, readingsOnly).judged ? known(lane.limits) : []);

  function withLimits([low, high], limits) {
    const near = limits.filter((limit) => Math.max(low - limit, limit - high) <= LIMIT_REACH * (high - low));
    return [Math.min(low, ...near), Math.max(high, ...near)];
  }

  const limitText = (limit, unit) => `Limit ${short(limit)} ${unit}`.trimEnd();

  /** One that is too far away to draw without flattening the curve is only named, at that edge. */
  function drawLimit(limit, unit, [low, high], place, view, strokes) {
    const arrow = limit > high ? " ↑" : limit < low ? " ↓" : "", y = place(Math.min(Math.max(limit, low), high));
    if (!arrow) strokes.limits.add(view.range, [y, y]);
    const beside = y - place(high) < 12 ? y + 8 : y - 8;
    strokes.limitLabels.push({ x: view.range[0], y: arrow ? y : beside, label: Charts.text(` ${limitText(limit, unit)}${arrow}`) });
  }

  const limitLabels = (labels, c) => ({
    type: "scatter", mode: "text", name: "limit labels", hoverinfo: "skip", textposition: "middle right",
    textfont: { size: 10, color: c.warn, shadow: Array(3).fill(`0 0 3px ${c.surface}`).join() },
    x: labels.map(({ x }) => x), y: labels.map(({ y }) => y), text: labels.map(({ label }) => label),
  });

  class Strokes {
    x = [];
    y = [];

    add(x, y) {
      this.x.push(...x, x.at(-1) ?? 0);
      this.y.push(...y, null);
    }

    /** A held value stands until the next one. */
    addSeries({ x, y }, place, held = false) {
      if (!held) return this.add(x, y.map(place));
      this.add(x.flatMap((time) => [time, time]), y.flatMap((value, i) => [value === null ? null : place(y[i - 1] ?? value), place(value)]));
    }

    trace(name, colour, line = {}, extra = {}) {
      return Charts.line(this, colour, { name, hoverinfo: "skip", line, ...extra });
    }
  }

  /** Each run of consecutive items that pass a test, as [first index, last index]. */
  function runs(items, test) {
    const found = [];
    items.forEach((item, index) => {
      if (!test(item, index)) return;
      if (found.at(-1)?.[1] === index - 1) found.at(-1)[1] = index;
      else found.push([index, index]);
    });
    return found;
  }

  function drawBand(lane, band, steps, lead, place, strokes) {
    const ranges = band.low.map((_, index) => expectedIn(lane, band, index));
    for (const [first, last] of runs(ranges, Boolean)) {
      const run = ranges.slice(first, last + 1);
      const x = run.flatMap((_, i) => [first + i, first + i + 1]).map((edge) => steps.start + edge * steps.step + lead);
      const edge = (pick) => run.flatMap((range) => [pick(range), pick(range)]);
      const lows = edge(([low]) => place(low) + 0.75), highs = edge(([, high]) => place(high) - 0.75);
      strokes.add([...x, ...x.toReversed()], [...highs, ...lows.reverse()]);
    }
  }

  function drawSignal(lane, box, data, view, strokes, ticks) {
    const { front, behind, judged } = shown(lane, view.readingsOnly);
    const outer = lane.wide ?? lane, limits = limitsOf(lane, view.readingsOnly);
    const during = judged && data.episode?.map((time) => Math.max(Math.round((time - data.steps.start) / data.steps.step), 0));
    const edges = judged ? [outer.low, outer.high, ...(during ? [lane.low.slice(...during), lane.high.slice(...during)] : [])] : [];
    const band = known(edges.map((edge) => median(edge) ?? null));
    const least = judged && ["spread", "changes"].includes(lane.statistic) ? 0 : -Infinity;
    const drawn = [...visible(front, view.range), ...(behind ? visible(behind, view.range) : [])], values = [...drawn, ...band];
    const binary = lane.digital && (!judged || lane.statistic === "on") && drawn.every((value) => value >= 0 && value < 1.001);
    const range = binary ? [0, 1] : withLimits(extent(values.map((value) => Math.max(value, least))), limits);
    const place = scale(range, box);
    if (values.length) {
      for (const value of roundValues(range)) ticks.push([place(value), binary ? (value ? "on" : "off") : short(value)]);
    }
    if (behind) strokes.readings.addSeries(behind, place, lane.digital || lane.held);
    const inFront = travel(visible(front, view.range).map(place)) > CROWDED ? strokes.crowded : strokes.actual;
    for (const limit of values.length ? limits : []) drawLimit(limit, lane.unit, range, place, view, strokes);
    if (!judged) {
      const [low, high] = lane.limits, stepped = lane.digital || lane.held;
      const beyond = front.y.map((value) => (value < (low ?? value) || value > (high ?? value) ? value : null));
      inFront.addSeries(front, place, stepped);
      return drawOutside(front.x, beyond, place, stepped, strokes);
    }

    // A window's summary belongs to all of the window; a single reading belongs to its end, and the band centres on it.
    const single = !lane.summarised || lane.statistic === "last";
    const shift = single ? 0 : lane.digital ? data.window : data.window / 2;
    const lead = !single ? 0 : lane.digital ? data.window : data.window / 2;
    drawBand(lane, lane, data.steps, lead, place, strokes.band);
    if (lane.wide) drawBand(lane, lane.wide, data.steps, lead, place, strokes.wide);
    const x = front.x.map((time) => time - shift);
    const outside = front.y.map((value, index) => (lane.outside[index] ? value : null));
    inFront.addSeries({ x, y: front.y }, place, lane.digital);
    drawOutside(x, outside, place, lane.digital, strokes);
  }

  function drawOutside(x, outside, place, stepped, strokes) {
    strokes.outside.addSeries({ x, y: outside }, place, stepped);
    for (const [first, last] of runs(outside, (value) => value !== null)) {
      if (first === last) strokes.spikes.add([x[first]], [place(outside[first])]);
    }
  }

  function drawIntensity(box, data, view, strokes, ticks) {
    const { x, y } = data.intensity, [opens, closes] = data.thresholds;
    const peak = Math.max(1.5 * opens, ...visible(data.intensity, view.range));
    const linear = scale([0, Math.log1p(peak)], box);
    const place = (value) => (value === null ? null : linear(Math.log1p(value)));
    strokes.intensity.addSeries(data.intensity, place);
    const crossing = (inside, outside) => y[outside] == null ? x[inside]
      : x[inside] + ((x[outside] - x[inside]) * (place(opens) - place(y[inside]))) / (place(y[outside]) - place(y[inside]));
    for (const [first, last] of runs(y, (value) => value > opens)) {
      const times = [crossing(first, first - 1), ...x.slice(first, last + 1), crossing(last, last + 1)];
      strokes.area.add(times, [opens, ...y.slice(first, last + 1), opens].map(place));
    }
    strokes.opens.add(view.range, [place(opens), place(opens)]);
    strokes.closes.add(view.range, [place(closes), place(closes)]);
    const unit = 10 ** Math.floor(Math.log10(peak));
    const marked = [opens, 0, Math.floor(peak / unit) * unit].filter((value, i) => !i || Math.abs(place(value) - place(opens)) > 11);
    for (const value of marked) ticks.push([place(value), short(Number(value.toPrecision(3)))]);
  }

  function heatMap({ heat, steps, shades: [near, darkest] }, box, c) {
    const shade = (distance) => Math.log1p(distance) / Math.log1p(darkest);
    const rowHeight = box.height / heat.length;
    return {
      type: "heatmap", name: "deviations", hoverinfo: "skip", showscale: false, zmin: 0, zmax: 1, zsmooth: false, ygap: 2,
      z: heat.map((row) => row.distances.map((distance) => (distance === null ? null : shade(distance)))),
      x0: steps.start + steps.step / 2, dx: steps.step, y0: box.top + rowHeight / 2, dy: rowHeight,
      colorscale: [
        [0, c.sunken], [shade(near), c.sunken], [shade(near + 0.01), Charts.fade(c.high, 0.14)],
        [shade(1), Charts.fade(c.high, 0.2)], [shade(1.05), Charts.fade(c.high, 0.38)], [1, c.bad],
      ],
    };
  }

  /** `boxes` says where the page has put each lane, and `view` what range and mode to show. */
  function build(data, boxes, view, c) {
    const names = ["wide", "band", "limits", "area", "readings", "crowded", "actual", "outside", "spikes", "intensity", "opens", "closes"];
    const strokes = Object.fromEntries(names.map((name) => [name, new Strokes()])), ticks = [];
    strokes.limitLabels = [];
    if (data.intensity) drawIntensity(boxes.intensity, data, view, strokes, ticks);
    data.lanes.forEach((lane, index) => drawSignal(lane, boxes.lanes[index], data, view, strokes, ticks));
    const filled = (name, colour) => strokes[name].trace(name, colour, { width: 0 }, { fill: "toself", fillcolor: colour });
    return {
      data: [
        ...(data.heat?.length ? [heatMap(data, boxes.heat, c)] : []),
        filled("wide", Charts.fade(c.accent, 0.12)),
        filled("band", Charts.fade(c.accent, 0.24)),
        filled("area", Charts.fade(c.high, 0.3)),
        strokes.readings.trace("readings", Charts.fade(c.muted, 0.45), { width: 1 }),
        strokes.crowded.trace("crowded", Charts.fade(c.text, 0.6), { width: 0.8 }),
        strokes.actual.trace("actual", c.text, { width: 1.25 }),
        strokes.outside.trace("outside", c.bad, { width: 2 }),
        strokes.spikes.trace("spikes", c.bad, { width: 4 }),
        strokes.limits.trace("limits", c.warn, { width: 1.25, dash: "7px,3px" }),
        limitLabels(strokes.limitLabels, c),
        strokes.opens.trace("opening threshold", c.bad, { width: 1, dash: "5px,4px" }),
        strokes.closes.trace("closing threshold", c.muted, { width: 1, dash: "1px,4px" }),
        strokes.intensity.trace("intensity", c.text, { width: 1.25 }),
      ],
      layout: {
        margin: { l: boxes.left, r: boxes.right, t: boxes.top, b: 0 },
        xaxis: { time: true, range: view.range, side: "top", title: { text: "" }, gridcolor: Charts.fade(c.line, 0.6) },
        yaxis: {
          range: [boxes.bottom, boxes.top], showgrid: false, showline: false, tickfont: { size: 10 },
          tickvals: ticks.map(([place]) => place), ticktext: ticks.map(([, text]) => text),
        },
      },
      config: { staticPlot: true },
    };
  }

  window.Lanes = { build, shown, expectedAt, limitsOf, limitText, withLimits };
})();
