// Links to a state of a figure: write them, read them, and follow them within a page.

const VIEW = "figure-view"; // the turn and tilt of a surface; no control can have this name
let returning; // the player that a link in this page led to

function linkTo({ scene, position, surface }) {
  const url = new URL(location.href);
  const settings = scene.controls.map((control, i) => [control.name, control.keys[position[i]]]);
  if (surface) settings.push([VIEW, surface.viewText]);
  url.search = new URLSearchParams([["figure", scene.name], ...settings]);
  url.hash = `figure-${scene.name}`;
  return url.href;
}

async function copyLink(player) {
  const link = linkTo(player);
  try {
    await navigator.clipboard.writeText(link);
    player.announce("Link copied");
  } catch {
    prompt("Copy this link", link); // browsers keep the clipboard from plain http
  }
}

// The state that a query asks for. Parameters that name no control belong to someone else.
function linkedState(scene, query) {
  const unknown = [];
  const position = scene.controls.map(({ name, keys, first }) => {
    const key = query.get(name) ?? keys[first];
    const i = keys.includes(key) ? keys.indexOf(key) : keys.findIndex((each) => key && +each === +key);
    if (i < 0) unknown.push(`${name} = ${key}`);
    return i < 0 ? first : i;
  });
  const note = unknown.length
    ? `The link asks for ${unknown.join(" and ")}, which this figure does not have. The default is shown instead.`
    : "";
  return { position, view: query.get(VIEW), note };
}

// The site writes page.html?figure=NAME&step=2#figure-NAME, and a notebook #figure-NAME?step=2.
function followLink(event) {
  const link = event.target.closest?.("a[href*='#figure-']");
  if (event.target.closest?.("a")) returning = null; // a jump to a heading also fires popstate
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey || event.altKey) return;
  const url = new URL(link.href);
  const [id, settings = url.search] = url.hash.slice(1).split("?");
  const host = (link.closest(".jp-Notebook") ?? document).querySelector(`mm-figure[id="${CSS.escape(decodeURI(id))}"]`);
  if (url.pathname !== location.pathname || !host?.player) return;
  event.preventDefault();
  event.stopPropagation();
  const { player } = host;
  player.open(linkedState(player.scene, new URLSearchParams(settings)), link);
  if (player.linkable) history.pushState(null, "", linkTo(player));
  player.reveal();
  returning = player;
}

// The browser's Back button leads to the text too.
function leaveFigure() {
  const player = returning;
  returning = null;
  if (player && !player.returnButton.hidden) setTimeout(() => player.goBack()); // after the browser's own scroll
}
