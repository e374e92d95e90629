// When the work that a page shows is over, the page reloads. One that somebody has begun to use only offers to.
(() => {
  const CONTROL = "a, button, summary, input, select, textarea";
  let inUse = "refusedForm" in document.currentScript.dataset; // a reload would send it again
  for (const action of ["click", "input"]) {
    document.addEventListener(action, ({ target }) => (inUse ||= Boolean(target.closest(CONTROL))), { capture: true });
  }
  document.addEventListener("htmx:afterSwap", () => {
    if (!inUse && document.querySelector("[data-out-of-date]")) location.reload();
  });
})();
