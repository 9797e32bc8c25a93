// Small helpers for the other files, which Python joins into one module.
// Every string of HTML or SVG in a scene was escaped in Python.

const INK = "#2b303b"; // of text in a saved picture

function make(tag, attributes = {}, ...children) {
  const node = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (name === "html") node.innerHTML = value;
    else if (name.startsWith("on")) node.addEventListener(name.slice(2), value, { passive: false });
    else node.setAttribute(name, value);
  }
  node.append(...children);
  return node;
}

const plain = (html) => make("span", { html }).textContent;
const replaced = (array, i, value) => array.map((old, j) => (j === i ? value : old));
const clamp = (value, low, high) => Math.min(Math.max(value, low), high);

// A box as large as the longest of its texts, so that nothing jumps when they change.
function steadyText(texts, tag = "span") {
  const length = (html) => html.replace(/<[^>]*>/g, "").length;
  const longest = [...texts].sort((a, b) => length(b) - length(a)).slice(0, 3);
  const shown = make("span");
  const spacers = longest.map((html) => make("span", { class: "spacer", html }));
  let current;
  return {
    node: make(tag, { class: "steady" }, shown, ...spacers),
    show(i) {
      if (i !== current) shown.innerHTML = texts[(current = i)];
    },
  };
}

// Call `move` with each pointer position from a press on `node` until the release.
function onDrag(node, press, move) {
  node.addEventListener("pointerdown", (event) => {
    node.setPointerCapture(event.pointerId);
    press(event);
  });
  node.addEventListener("pointermove", (event) => {
    if (node.hasPointerCapture(event.pointerId)) move(event);
  });
}

async function unpack(base64) {
  const bytes = Uint8Array.from(atob(base64), (character) => character.charCodeAt(0));
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
  return new Response(stream).json();
}
