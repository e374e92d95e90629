// Dragging the training range across charts of an asset's signals.
(() => {
  const panel = document.getElementById("range");
  const { first, last, usualUntil, faults } = JSON.parse(document.getElementById("range-data").textContent);
  const fields = ["train_from", "train_until"].map((name) => document.querySelector(`[name=${name}]`));
  const charts = [...panel.querySelectorAll(".chart")], series = new Map();

  /** A time typed without an offset is in the user's zone, which need not be the browser's. */
  function instant(text, bareDate = "00:00") {
    const [, day, clock = bareDate, offset] = text.trim().match(/^(\d{4}-\d\d-\d\d)(?:[ T]([\d:.]+))? ?(Z|[+-]\d\d:\d\d)?$/) ?? [];
    const wall = Date.parse(`${day}T${clock}Z`);
    return Number.isNaN(wall) ? undefined : Date.parse(`${day}T${clock}${offset ?? Charts.iso(wall).slice(19)}`);
  }

  function draw(chart) {
    const start = Math.max(instant(fields[0].value) ?? first, first);
    const end = Math.min(instant(fields[1].value, "24:00") ?? start + ((usualUntil - first) * (last - start)) / (last - first), last);
    const share = (length) => `${Math.round((100 * Math.max(length, 0)) / (last - first || 1))}%`;
    document.getElementById("range-summary").value = `Learns from ${share(end - start)} of the history, scores ${share(last - end)}`;
    const bottom = chart === charts.at(-1);
    return Charts.draw(chart, (colours) => ({
      data: [Charts.line(series.get(chart), colours.muted, { line: { width: 1 } })],
      layout: {
        dragmode: "select",
        margin: { t: 6, b: bottom ? 42 : 22 },
        xaxis: { time: true, range: [first, last], ...(bottom ? {} : { title: { text: "" } }) },
        yaxis: { fixedrange: true, nticks: 4 },
        shapes: [
          Charts.span(start, end, colours.accent),
          // The outline keeps a short fault visible in a long history.
          ...faults.map(([from, to]) => ({ ...Charts.span(from, to, colours.bad), line: { width: 1, color: Charts.fade(colours.bad, 0.3) } })),
        ],
      },
    }));
  }
  const drawAll = () => [...series.keys()].forEach(draw);

  function pick(start, end) {
    fields[0].value = start <= first ? "" : Charts.iso(start);
    fields[1].value = Charts.iso(Math.min(end, last));
    drawAll();
  }

  async function load(chart) {
    const select = chart.previousElementSibling, signal = select.value;
    const response = await fetch(`${panel.dataset.series}?${new URLSearchParams({ signal })}`).catch(() => null);
    if (!response?.ok || response.redirected) return App.toast("The chart could not be loaded. Reload the page.", "error");
    const thinned = await response.json(), fresh = !series.has(chart);
    if (signal !== select.value) return;
    series.set(chart, thinned);
    await draw(chart);
    if (fresh) Charts.onSelect(chart, pick);
  }

  for (const chart of charts) {
    chart.previousElementSibling.addEventListener("change", () => load(chart));
    load(chart);
  }
  for (const field of fields) field.addEventListener("change", drawAll);
})();
