// Uploading a file, picking assets, and dragging the training range.
(() => {
  // A file past the limit is refused here, before minutes are spent on sending it.
  document.addEventListener("change", ({ target }) => {
    if (!target.matches("[data-limit]") || !target.files.length) return;
    const { limit, tooLarge, most, tooMany } = target.dataset;
    const size = [...target.files].reduce((sum, file) => sum + file.size, 0);
    target.setCustomValidity(target.files.length > most ? tooMany : size > limit ? tooLarge : "");
    if (target.reportValidity()) target.form.requestSubmit();
  });

  // An upload that is cut, refused or stands still keeps its file, and offers to send it again.
  const STALLED_AFTER = 30_000;
  let stall;
  function offerRetry(form, why) {
    clearTimeout(stall);
    const offer = form.querySelector("[data-retry]");
    offer.hidden = !why;
    offer.querySelector("span").textContent = why;
  }
  function advance(form, share) {
    offerRetry(form, "");
    form.querySelector("progress").value = share;
    stall = setTimeout(offerRetry, STALLED_AFTER, form, "The upload has stood still for a while. Wait, or send it again.");
  }
  const onUpload = (name, listener) => document.addEventListener(`htmx:${name}`, (event) => {
    if (!event.target.matches(".upload")) return;
    event.stopPropagation(); // the form tells of a failure, in place of a toast
    listener(event.target, event.detail);
  }, { capture: true });
  onUpload("beforeSend", (form) => advance(form, 0));
  onUpload("xhr:progress", (form, { loaded, total }) => total && advance(form, loaded / total));
  onUpload("sendError", (form) => offerRetry(form, "The upload was cut off, and nothing is imported."));
  onUpload("responseError", (form, { xhr: { status } }) => offerRetry(form,
    status === 413 ? "A proxy before Sentinel takes no file this large. Compress it with gzip, or split it." : `The upload failed (error ${status}), and nothing is imported.`,
  ));

  // A preview answers the form as it was when asked. Whatever was typed or ticked since then stays.
  const previewFields = () => document.querySelectorAll("#preview :is(input:not([type=hidden]), select, textarea)");
  const fieldKey = (field) => (field.type === "checkbox" ? `${field.name}=${field.value}` : field.name);
  let entered = new Map(), unfolded = [];
  document.addEventListener("htmx:beforeSwap", () => {
    entered = new Map([...previewFields()].map((field) => [fieldKey(field), field]));
    unfolded = [...document.querySelectorAll("#preview details[open]")].map((details) => details.id);
  });
  document.addEventListener("htmx:afterSwap", () => {
    for (const id of unfolded) document.getElementById(id)?.setAttribute("open", "");
    for (const field of previewFields()) {
      const before = entered.get(fieldKey(field));
      if (!before) continue;
      if (field.type === "checkbox") field.checked = before.checked;
      else field.value = before.value;
      if (before.selectionStart != null) field.setSelectionRange(before.selectionStart, before.selectionEnd);
    }
  });

  for (const form of document.querySelectorAll("[data-picking]:has([data-pick-all])")) {
    const all = form.querySelector("[data-pick-all]"), boxes = [...form.querySelectorAll("[name=asset]")];
    const update = ({ target }) => {
      if (target === all) for (const box of boxes) box.checked = all.checked;
      const count = boxes.filter((box) => box.checked).length;
      Object.assign(all, { checked: count === boxes.length, indeterminate: count > 0 && count < boxes.length });
      form.querySelector("output").value = count;
      form.querySelector("[data-needs-picked]").disabled = !count;
    };
    form.addEventListener("change", update);
    addEventListener("pageshow", update);
  }

  for (const form of document.querySelectorAll("[data-unsaved]")) {
    let edited = false;
    form.addEventListener("input", () => (edited = true));
    form.addEventListener("submit", () => (edited = false));
    addEventListener("beforeunload", (event) => edited && event.preventDefault());
  }

  const panel = document.getElementById("range");
  if (!panel) return;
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
