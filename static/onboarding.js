// Uploading a file, keeping what was typed in a preview or a table, and picking assets.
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
})();
