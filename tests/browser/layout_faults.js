// What is wrong with the layout of the page as it stands, one sentence a fault.
async ({ assetNames, mustNameAsset }) => {
  const SLACK = 1.5; // pixels
  const faults = new Set();
  const quoted = (text) => `“${text.trim().replace(/\s+/g, " ").slice(0, 40)}”`;
  const tag = (element) => [element.localName, ...element.classList].join(".");
  const lineage = (element) => (element ? [element, ...lineage(element.parentElement)] : []);
  const styles = new Map();
  const style = (element) => styles.get(element) ?? styles.set(element, getComputedStyle(element)).get(element);
  const shown = (element) => element.checkVisibility({ visibilityProperty: true, opacityProperty: true }) && !element.closest(".visually-hidden, .skip");

  const common = (a, b) => ({ left: Math.max(a.left, b.left), right: Math.min(a.right, b.right), top: Math.max(a.top, b.top), bottom: Math.min(a.bottom, b.bottom) });
  const hasArea = (box) => box.right - box.left > SLACK && box.bottom - box.top > SLACK;
  const within = (box, outer) => box.left >= outer.left - SLACK && box.right <= outer.right + SLACK && box.top >= outer.top - SLACK && box.bottom <= outer.bottom + SLACK;

  /** A box for each line of some text, without the room that the font keeps above and below its letters. */
  function lines(node, start = 0, end = node.length) {
    const range = new Range();
    range.setStart(node, start);
    range.setEnd(node, end);
    return [...range.getClientRects()].map(({ left, right, top, bottom, height }) => ({ left, right, top: top + height / 5, bottom: bottom - height / 5 }));
  }

  /** The element and those around it, as far as the first that floats over the page. */
  function layerOf(element) {
    const all = lineage(element);
    const floating = all.findIndex((each) => ["fixed", "sticky"].includes(style(each).position) || each.matches(".menu > :not(summary)"));
    return floating < 0 ? all : all.slice(0, floating + 1);
  }
  const clippers = (element) => layerOf(element).filter((each) => style(each).overflowX !== "visible" && style(each).display !== "inline");
  const clipped = (box, by) => by.reduce((rest, each) => common(rest, style(each).textOverflow === "ellipsis" ? inside(each) : each.getBoundingClientRect()), box);
  const scrolls = (element) => /auto|scroll/.test(style(element).overflowY) && element.scrollHeight > element.clientHeight;

  function textsIn(root) {
    const walker = document.createTreeWalker(root, NodeFilter.SHOW_TEXT), nodes = [];
    while (walker.nextNode()) nodes.push(walker.currentNode);
    return nodes.filter(({ data, parentElement }) => data.trim() && shown(parentElement) && style(parentElement).color !== "rgba(0, 0, 0, 0)");
  }

  /** Where a field, or a line that ends in an ellipsis, shows its text. */
  function inside(element) {
    const { left, right, top, bottom } = element.getBoundingClientRect(), { paddingLeft, paddingRight } = style(element);
    return { left: left + parseFloat(paddingLeft), right: right - parseFloat(paddingRight), top, bottom };
  }

  function findOverlaps(root, texts) {
    const fields = [...root.querySelectorAll("input, select, textarea")].filter(shown);
    const pieces = [
      ...texts.map((node) => ({ element: node.parentElement, name: quoted(node.data), boxes: lines(node) })),
      ...fields.map((field) => ({ element: field, name: `the field ${field.name}`, boxes: [inside(field)] })),
    ].map(({ element, name, boxes }) => ({ name, layer: layerOf(element).at(-1), boxes: boxes.map((box) => clipped(box, clippers(element))).filter(hasArea) }));
    pieces.forEach((one, index) => {
      for (const other of pieces.slice(0, index)) {
        const meet = one.layer === other.layer && one.boxes.some((a) => other.boxes.some((b) => hasArea(common(a, b))));
        if (meet) faults.add(`Overlap: ${other.name} and ${one.name}`);
      }
    });
  }

  /** Only a grid of raw figures may scroll sideways, and it says so with the class `scroll`. */
  function findSidewaysScroll(root) {
    const page = document.documentElement;
    if (page.scrollWidth > page.clientWidth) faults.add("Sideways scroll: the page");
    if (root.getBoundingClientRect().left < 0) faults.add(`Off the screen: ${tag(root)}`);
    for (const element of root.querySelectorAll(":not(.scroll, input, select, textarea)")) {
      const wider = element.scrollWidth > element.clientWidth + SLACK;
      if (wider && /auto|scroll/.test(style(element).overflowX) && shown(element)) faults.add(`Sideways scroll: ${tag(element)}`);
    }
  }

  function findCutNames(texts) {
    for (const node of texts) {
      const around = clippers(node.parentElement), reachable = around.findIndex((each) => scrolls(each) || each.matches(".scroll"));
      const cutters = reachable < 0 ? around : around.slice(0, reachable);
      for (const name of assetNames) {
        const start = node.data.indexOf(name.slice(0, 12));
        if (start < 0) continue;
        const whole = node.data.startsWith(name, start) && lines(node, start, start + name.length).every((box) => within(box, clipped(box, cutters)));
        if (!whole) faults.add(`Cut-off asset name: in ${tag(node.parentElement)}`);
      }
    }
  }

  /** Letting text break anywhere cures the other faults, at the price of columns a few letters wide. */
  function findBrokenWords(texts) {
    for (const node of texts.filter((each) => lines(each).length > 1)) {
      for (const { 0: word, index } of node.data.matchAll(/(?<!\S)\p{L}{2,11}(?!\S)/gu)) {
        if (new Set(lines(node, index, index + word.length).filter(hasArea).map((box) => box.top)).size > 1) faults.add(`Broken word: ${quoted(word)} in ${tag(node.parentElement)}`);
      }
    }
  }

  function findSpills(texts) {
    for (const node of texts) {
      const frame = layerOf(node.parentElement).find((each) => each.matches(".card, .stat, .notice, .toast, .badge, .button, button"));
      const spills = frame && lines(node).map((box) => clipped(box, clippers(node.parentElement))).some((box) => hasArea(box) && !within(box, frame.getBoundingClientRect()));
      if (spills) faults.add(`Spill: ${quoted(node.data)} out of ${tag(frame)}`);
    }
  }

  function findNarrowPlots() {
    for (const plot of document.querySelectorAll(".pointer-area")) if (plot.clientWidth < 280) faults.add(`Narrow plot: ${plot.clientWidth} px`);
  }

  function inspect(root) {
    const texts = textsIn(root);
    findOverlaps(root, texts);
    findSidewaysScroll(root);
    findCutNames(texts);
    findBrokenWords(texts);
    findSpills(texts);
  }

  for (const folded of document.querySelectorAll("details:not(.menu)")) folded.open = true;
  inspect(document.body);
  findNarrowPlots();
  if (mustNameAsset && !textsIn(document.body).some(({ data }) => assetNames.some((name) => data.includes(name)))) faults.add("Cut-off asset name: none is shown");
  for (const menu of [...document.querySelectorAll(".menu:not([open])")].filter(shown)) {
    menu.open = true;
    await new Promise((resolve) => menu.addEventListener("toggle", resolve, { once: true }));
    inspect(menu.lastElementChild);
    menu.open = false;
  }
  return [...faults];
}
