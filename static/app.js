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
    const opener = target.closest("[data-open]");
    if (opener) document.getElementById(opener.dataset.open).showModal();
    if (target.closest("[data-close]")) {
      target.closest(".toast")?.remove();
      target.closest("dialog")?.close();
    }
    for (const menu of document.querySelectorAll(".menu[open]")) menu.open = menu.contains(target);
  });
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

  let unreachable;
  document.addEventListener("htmx:sendError", () => {
    unreachable = toast("Sentinel cannot be reached, so this page may be out of date.", "error");
  });
  document.addEventListener("htmx:afterOnLoad", () => unreachable?.remove());
  document.addEventListener("htmx:responseError", ({ detail }) =>
    toast(`That did not work (error ${detail.xhr.status}). Reload the page and try again.`, "error"),
  );
  // An expired session answers with the sign-in page, which must not land inside a fragment.
  document.addEventListener("htmx:beforeSwap", ({ detail }) => {
    if (new URL(detail.xhr.responseURL).pathname !== root.dataset.login) return;
    detail.shouldSwap = false;
    location.reload();
  });

  window.App = { toast };
})();
