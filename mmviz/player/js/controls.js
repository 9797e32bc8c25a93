// Sliders, choices and toggles, built from native inputs. Each returns {node, show(index)}.

const ICONS = {
  back: "M6 5v14M19 5l-9 7 9 7z",
  forward: "M18 5v14M5 5l9 7-9 7z",
  play: "M7 4l13 8-13 8z",
  pause: "M8 5v14M16 5v14",
  reset: "M5 4v5h5M5.5 9a7.5 7.5 0 1 1-.6 5",
  full: "M4 9V4h5M15 4h5v5M20 15v5h-5M9 20H4v-5",
  close: "M6 6l12 12M18 6L6 18",
  less: "M6 12h12",
  more: "M6 12h12M12 6v12",
  link: "M10 14a4 4 0 0 0 6 0l3-3a4 4 0 0 0-6-6l-1 1M14 10a4 4 0 0 0-6 0l-3 3a4 4 0 0 0 6 6l1-1",
};

const icon = (name) => `<svg viewBox="0 0 24 24" aria-hidden="true"><path d="${ICONS[name]}"/></svg>`;

function button(action, label, onclick, html = icon(action)) {
  return make("button", { type: "button", "data-action": action, "aria-label": label, title: label, onclick, html });
}

function relabel(node, name, label) {
  Object.assign(node, { innerHTML: icon(name), title: label }).setAttribute("aria-label", label);
}

// A finger cannot pick one of many stops, so a touch screen also shows a button at each end.
function slider(control, choose) {
  const text = steadyText(control.texts);
  const last = control.texts.length - 1;
  const name = plain(control.label);
  const input = make("input", {
    type: "range", min: 0, max: last, name: control.name, "aria-label": name, oninput: () => choose(input.valueAsNumber),
  });
  const nudge = (by) => () => choose(clamp(input.valueAsNumber + by, 0, last));
  const nudges = last > 12 && control.kind !== "steps"
    ? [button("less", `Decrease ${name}`, nudge(-1)), button("more", `Increase ${name}`, nudge(1))]
    : [];
  return {
    node: make("div", { class: nudges.length ? "slider fine" : "slider" },
      make("span", { html: control.label }), input, text.node, ...nudges),
    show(i) {
      input.value = i;
      input.setAttribute("aria-valuetext", plain(control.texts[i]));
      text.show(i);
    },
  };
}

function choice(control, choose) {
  const inputs = control.texts.map((_, i) =>
    make("input", { type: "radio", name: control.name, onchange: () => choose(i) }));
  const options = inputs.map((input, i) => make("label", {}, input, make("span", { html: control.texts[i] })));
  return {
    node: make("div", { class: "choice", role: "radiogroup", "aria-label": plain(control.label) },
      make("span", { html: control.label }), ...options),
    show: (i) => (inputs[i].checked = true),
  };
}

function toggle(control, choose) {
  const input = make("input", { type: "checkbox", name: control.name, onchange: () => choose(+input.checked) });
  return {
    node: make("label", { class: "toggle" }, input, make("span", { html: control.label })),
    show: (i) => (input.checked = i === 1),
  };
}

const CONTROLS = { slider, steps: slider, choice, toggle };
