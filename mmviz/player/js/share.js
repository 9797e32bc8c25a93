// Take a state away: as a picture for slides, or as a live page.

const SHARPNESS = 4; // pixels of a saved picture to one unit of a panel

// The title, then the value of each control and each read-out, broken into lines that fit.
function labelLines({ scene, position, state }, width) {
  const pen = make("canvas").getContext("2d");
  pen.font = "13px sans-serif"; // a little larger than the text, since fonts differ
  const wrap = (parts, gap) => parts.reduce((lines, part) => {
    const longer = `${lines.at(-1)}${gap}${part}`;
    return lines.length && pen.measureText(plain(longer)).width < width ? [...lines.slice(0, -1), longer] : [...lines, part];
  }, []);
  const pairs = [
    ...scene.controls.map(({ label, texts }, i) => [label, texts[position[i]]]),
    ...scene.readouts.map(({ label, texts, states }) => [label, texts[states[state]]]),
  ];
  return [
    ...wrap(scene.title.match(/(<[^>]*>|\S)+/g) ?? [], " "),
    ...wrap(pairs.filter(([, text]) => text).map(([label, text]) => `${label} = ${text}`), "; \u2002"),
  ];
}

// Labels are HTML with a few tags, and SVG has one tag for them all.
const asSvgText = (html) => html
  .replace(/<(i|sub|sup|span)\b[^>]*>/g, (_, tag) => `<tspan ${{
    i: 'font-style="italic"', sub: 'baseline-shift="sub" font-size="9"', sup: 'baseline-shift="super" font-size="9"',
  }[tag] ?? ""}>`)
  .replace(/<\/\w+>/g, "</tspan>");

// All panels in a row, on white, above the values that they show.
function svgOf(player) {
  let width = 0;
  const pictures = player.panels.map((panel) => {
    const picture = panel.picture();
    const box = { x: width, width: panel.width, height: panel.width / panel.aspect };
    for (const [name, value] of Object.entries(box)) picture.setAttribute(name, value);
    width += panel.width;
    return new XMLSerializer().serializeToString(picture);
  });
  const top = Math.ceil(Math.max(...player.panels.map((panel) => panel.width / panel.aspect)));
  const lines = labelLines(player, width - 16).map((line, i) =>
    `<text x="8" y="${top + 16 + 18 * i}" font-family="sans-serif" font-size="12" fill="${INK}">${asSvgText(line)}</text>`);
  const height = top + 18 * lines.length + 6;
  return `<svg xmlns="http://www.w3.org/2000/svg" width="${width}" height="${height}" viewBox="0 0 ${width} ${height}">
    <rect width="100%" height="100%" fill="white"/>${pictures.join("")}${lines.join("")}</svg>`;
}

const svgUrl = (player) => `data:image/svg+xml,${encodeURIComponent(svgOf(player))}`;

async function pngOf(player) {
  const image = make("img", { src: svgUrl(player) });
  await image.decode();
  const canvas = make("canvas", { width: image.width * SHARPNESS, height: image.height * SHARPNESS });
  canvas.getContext("2d").drawImage(image, 0, 0, canvas.width, canvas.height);
  return new Promise((resolve) => canvas.toBlob(resolve));
}

// The page that Figure.save writes, with this player's own source in it.
function htmlOf(player) {
  const { scene, host, position, surface } = player;
  const figure = make("div", {
    id: host.id, "data-position": JSON.stringify(position), "data-scene": host.dataset.scene,
    ...(surface && { "data-view": surface.viewText }),
  }, make("img", { alt: plain(scene.description), src: svgUrl(player) }));
  const html = `${figure.outerHTML.replace(/^<div|div>$/g, (tag) => tag.replace("div", "mm-figure"))
  }<script type="module">(${mmPlayer})()<\/script>`;
  return PAGE.replace("{title}", scene.name).replace("{figure}", () => html);
}

const FORMATS = {
  SVG: (player) => new Blob([svgOf(player)], { type: "image/svg+xml" }),
  PNG: pngOf,
  HTML: (player) => new Blob([htmlOf(player)], { type: "text/html" }),
};

async function save(player, format) {
  const href = URL.createObjectURL(await FORMATS[format](player));
  make("a", { href, download: `${player.scene.name}.${format.toLowerCase()}` }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60000);
}
