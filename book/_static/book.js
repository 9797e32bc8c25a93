const all = (selector) => [...document.querySelectorAll(selector)];
const pause = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));

// Left to itself, MathJax sets a whole chapter in one task, and no figure can start or move
// until it ends. So it waits for the first figure, and then works in turns, from the top.
async function typesetInTurns() {
  const figure = document.querySelector("mm-figure");
  for (let i = 0; figure && !figure.player && i < 50; i++) await pause(20);
  const waiting = all(".math");
  for (let size = 15; waiting.length; size = 60) {
    await pause(20);
    await MathJax.typesetPromise(waiting.splice(0, size));
    returnToTarget();
  }
  await MathJax.typesetPromise(); // formulas in the outputs of cells
  keepPunctuation();
  markScrollers();
  returnToTarget();
}
window.MathJax = { ...window.MathJax, startup: { pageReady: typesetInTurns } };

// Formulas and figures change height as they load, which moves the place that a link named.
// A link to a figure is the player's to follow.
let readerHasMoved = performance.getEntriesByType("navigation")[0]?.type !== "navigate";
for (const type of ["wheel", "pointerdown", "keydown"]) addEventListener(type, () => (readerHasMoved = true), true);
function returnToTarget() {
  if (!readerHasMoved) document.querySelector(":target:not(mm-figure)")?.scrollIntoView({ behavior: "instant" });
}

// A formula or table that scrolls sideways says so, and can be reached by keyboard. Nothing else
// in the text should be a tab stop.
function markScrollers() {
  const nodes = all("article :is(mjx-container, .text_html, .pst-scrollable-table-container, pre)");
  // An italic letter may lean a few pixels out of its box.
  const wide = nodes.map((node) => node.scrollWidth > node.clientWidth + 4 && !node.querySelector("mm-figure"));
  nodes.forEach((node, i) => {
    node.classList.toggle("scrolls", wide[i]);
    if (wide[i]) node.tabIndex = 0;
    else node.removeAttribute("tabindex");
  });
}

// A comma after a formula must not begin the next line.
function keepPunctuation() {
  for (const formula of all("span.math")) {
    const mark = formula.nextSibling?.nodeValue?.match(/^[,.;:?)]+/)?.[0];
    if (!mark) continue;
    formula.nextSibling.deleteData(0, mark.length);
    formula.append(mark);
  }
}

addEventListener("DOMContentLoaded", () => {
  // A solution's title opens it, so the title cannot also be a link to the exercise.
  for (const link of all(".solution.dropdown > .admonition-title a")) link.replaceWith(...link.childNodes);
  // A choice in a drawer of contents closes the drawer.
  for (const drawer of all("dialog[id$='-sidebar-modal']")) {
    drawer.addEventListener("click", ({ target }) => target.closest("a[href]") && drawer.close());
  }
});

addEventListener("load", async () => {
  await MathJax.startup.promise;
  // A mark changes the height of the page, which an observer may not do before the next frame.
  new ResizeObserver(() => requestAnimationFrame(markScrollers)).observe(document.body);
});

// Paper is white and cannot be unfolded, so pages print light, with proofs and answers open.
addEventListener("beforeprint", () => {
  const root = document.documentElement.dataset;
  const { theme } = root;
  const folded = all("details.sd-dropdown:not([open])");
  root.theme = "light";
  folded.forEach((details) => (details.open = true));
  addEventListener("afterprint", () => {
    root.theme = theme;
    folded.forEach((details) => (details.open = false));
  }, { once: true });
});
