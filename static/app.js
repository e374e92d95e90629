// What every page needs: the theme, the time zone, toasts, dialogs, and a word when a request fails.
(() => {
  const root = document.documentElement;
  const prefersDark = matchMedia("(prefers-color-scheme: dark)");
  const themeChanged = () => document.dispatchEvent(new Event("themechange"));

  const zone = encodeURIComponent(Intl.DateTimeFormat().resolvedOptions().timeZone);
  document.cookie = `zone=${zone}; path=/; max-age=31536000; samesite=lax`;
  if (localStorage.theme) root.dataset.theme = localStorage.theme;
  prefersDark.addEventListener("change", themeChanged);

  /** Switching back to the system's theme follows the system again. */
  function toggleTheme() {
    const system = prefersDark.matches ? "dark" : "light";
    const theme = (root.dataset.theme ?? system) === "dark" ? "light" : "dark";
    if (theme === system) {
      delete root.dataset.theme;
      localStorage.removeItem("theme");
    } else root.dataset.theme = localStorage.theme = theme;
    themeChanged();
  }

  const fade = (element) => element.matches(".error, .warning") || setTimeout(() => element.remove(), 6000);

  /** Show a message as text. Errors and warnings stay until they are dismissed. */
  function toast(text, level = "info") {
    const toasts = document.getElementById("toasts");
    const element = document.getElementById("toast").content.firstElementChild.cloneNode(true);
    element.classList.add(level);
    element.firstElementChild.textContent = text;
    for (const other of [...toasts.children]) if (other.firstElementChild.textContent === text) other.remove();
    toasts.append(element);
    fade(element);
    return element;
  }

  document.addEventListener("click", ({ target }) => {
    if (target.closest("[data-theme-toggle]")) toggleTheme();
    const fold = target.closest("[data-fold]");
    if (fold) fold.ariaExpanded = fold.ariaExpanded === "false";
    const opener = target.closest("[data-open]");
    if (opener) document.getElementById(opener.dataset.open).showModal();
    if (target.closest("[data-close]")) {
      target.closest(".toast")?.remove();
      target.closest("dialog")?.close();
    }
    for (const menu of document.querySelectorAll(".menu[open]")) menu.open = menu.contains(target);
  });
  // A menu hangs from its button, wherever a wrapping row has put that, so it is moved back onto the screen.
  document.addEventListener("toggle", ({ target }) => {
    if (!target.matches(".menu[open]")) return;
    const panel = target.lastElementChild, margin = 12;
    panel.style.translate = "";
    const { left, right } = panel.getBoundingClientRect();
    panel.style.translate = `${Math.max(margin - left, Math.min(root.clientWidth - margin - right, 0))}px`;
  }, { capture: true });
  document.addEventListener("keydown", ({ key }) => {
    if (key === "Escape") for (const menu of document.querySelectorAll(".menu[open]")) menu.open = false;
  });
  document.addEventListener("submit", (event) => {
    const question = event.submitter?.dataset.confirm ?? event.target.dataset.confirm;
    if (question && !confirm(question)) event.preventDefault();
    if (event.target.matches("[data-sign-out]")) sessionStorage.clear(); // drafts are not for the next person
  });
  document.addEventListener("change", ({ target }) => target.closest("[data-submit]") && target.form.requestSubmit());
  document.addEventListener("DOMContentLoaded", () => document.querySelectorAll(".toast").forEach(fade));

  // A page that refreshes itself says so when it no longer can, also if its requests hang, and keeps trying.
  const POLL_PATIENCE = 10_000;
  const NO_ANSWER = [0, 502, 503, 504]; // none at all, or only a proxy's
  let unreachable;
  document.addEventListener("htmx:configRequest", ({ target, detail }) => {
    if (target.matches("[hx-trigger^=every]")) detail.timeout = POLL_PATIENCE;
  });
  function requestFailed({ detail: { xhr } }) {
    if (!NO_ANSWER.includes(xhr.status)) toast(`That did not work (error ${xhr.status}). Reload the page and try again.`, "error");
    else if (!unreachable?.isConnected) unreachable = toast("Sentinel cannot be reached, so this page may be out of date.", "error");
  }
  for (const failure of ["sendError", "timeout", "responseError"]) document.addEventListener(`htmx:${failure}`, requestFailed);
  document.addEventListener("htmx:beforeOnLoad", ({ detail }) => NO_ANSWER.includes(detail.xhr.status) || unreachable?.remove());
  // An expired session answers with the sign-in page, which must not land inside a fragment.
  document.addEventListener("htmx:beforeSwap", ({ detail }) => {
    if (new URL(detail.xhr.responseURL).pathname !== root.dataset.login) return;
    detail.shouldSwap = false;
    location.reload();
  });

  window.App = { toast };
})();
