// The player: holds a position (one index for each control) and shows its recorded state.

class Player {
  constructor(host, scene, home, linkable) {
    Object.assign(this, { host, scene, home, linkable, full: false });
    this.stepper = scene.stepper ?? undefined; // the control that back, forward and play move
    // Decoding images ahead of time keeps them from flickering in.
    this.images = [...scene.pieces, ...(scene.wide?.pieces ?? [])].flatMap((piece) =>
      [...piece.matchAll(/href="(data:[^"]*)"/g)].map(([, src]) => make("img", { src })));
    this.build();
    this.reset();
    this.watchTheme();
    host.classList.add("mm-player");
    host.player = this;
  }

  build() {
    const { scene } = this;
    this.surface = scene.surface && new Surface(this, scene.surface, "The surface in three dimensions.");
    this.stage = make("div", { class: "panels" });
    this.returnButton = make("button", { type: "button", class: "return", hidden: "", onclick: () => this.goBack() }, "Back to the text");
    this.note = make("p", { class: "note", role: "alert" });
    this.frame = make("figure", {
      tabindex: 0, "aria-label": plain(scene.title) || `Figure: ${scene.name.replaceAll("-", " ")}`,
      class: this.stepper === undefined ? "still" : "",
      onkeydown: (event) => this.onKey(event),
      // After a click, Space must play rather than press the same button again.
      onpointerup: ({ target }) => target.closest(".bar, .toggle, .fine button") && setTimeout(() => this.focus()),
      onfullscreenchange: () => this.setFull(document.fullscreenElement === this.host),
    }, make("header", {}, make("strong", { html: scene.title }), this.returnButton, this.note), this.stage, this.buildDesk(),
    ...(scene.caption ? [make("figcaption", { html: scene.caption })] : []));
    this.mount(scene);
    const dark = Object.entries(scene.dark).flatMap(([from, to]) =>
      ["fill", "stroke"].map((paint) => `.dark [${paint}="${from}"]{${paint}:${to}}`));
    this.host.attachShadow({ mode: "open" }).append(make("style", {}, STYLES, ...dark), this.frame);
    if (!scene.wide) return;
    this.fit();
    // A change of drawing resizes the page, which must not happen while sizes are being reported.
    new ResizeObserver(() => requestAnimationFrame(() => this.fit())).observe(this.frame);
  }

  // The controls, the read-outs and the buttons.
  buildDesk() {
    const { scene } = this;
    this.controls = scene.controls.map((control, i) => CONTROLS[control.kind](control, (index) => {
      this.pause();
      this.move(replaced(this.position, i, index));
    }));
    this.readouts = scene.readouts.map(({ texts }) => steadyText(texts, "dd"));
    const readouts = scene.readouts.map(({ label }, i) =>
      make("div", {}, make("dt", { html: label }), this.readouts[i].node));
    this.playButton = button("play", "Play (space)", () => this.togglePlay());
    this.fullButton = button("full", "Full screen (F)", () => this.setFull(!this.full));
    const transport = this.stepper === undefined ? [] : [
      button("back", "Back (left arrow)", () => this.step(-1)), this.playButton,
      button("forward", "Forward (right arrow)", () => this.step(1)),
      button("reset", "Reset (R)", () => this.reset()),
    ];
    const tools = [
      ...(this.linkable ? [button("link", "Copy link", () => copyLink(this))] : []),
      ...Object.keys(FORMATS).map((format) => button(format.toLowerCase(), `Save as ${format}`, () => save(this, format), format)),
      this.fullButton,
    ];
    this.status = make("span", { class: "status", role: "status" });
    return make("div", { class: "desk" },
      make("div", { class: "controls" }, ...this.controls.map(({ node }) => node)),
      ...(readouts.length ? [make("dl", {}, ...readouts)] : []),
      make("div", { class: "bar" }, make("span", {}, ...transport), make("span", { class: "tools" }, ...tools), this.status));
  }

  // Put one drawing of the panels on the stage: the scene's own, or its wide one.
  mount(drawing) {
    this.drawing = drawing;
    const panels = drawing.panels.map((panel, i) =>
      new Panel(this, panel, drawing.pieces, i ? `Panel ${i + 1} of the same figure` : plain(this.scene.description)));
    this.panels = this.surface ? [this.surface, ...panels] : panels;
    this.stage.replaceChildren(...this.panels.map(({ node }) => node));
    this.frame.dataset.panels = drawing === this.scene ? this.panels.length : "wide";
    this.frame.style.setProperty("--aspect", Math.min(...this.panels.map((panel) => panel.aspect)));
    if (this.state !== undefined) this.panels.forEach((panel) => panel.show(this.state));
  }

  fit() {
    const drawing = this.frame.clientWidth >= this.scene.wide.panels[0].points ? this.scene.wide : this.scene;
    if (drawing !== this.drawing) this.mount(drawing);
  }

  stateOf(position) {
    return position.reduce((state, index, i) => state * this.scene.controls[i].keys.length + index, 0);
  }

  // Every position that differs from the current one only in the given controls.
  variations(controls) {
    const vary = (positions, i) =>
      positions.flatMap((position) => this.scene.controls[i].keys.map((_, index) => replaced(position, i, index)));
    return controls.reduce(vary, [this.position]).map((position) => ({ position, state: this.stateOf(position) }));
  }

  show(position) {
    const state = this.stateOf(position);
    if (state === this.state) return false;
    Object.assign(this, { position, state });
    this.panels.forEach((panel) => panel.show(state));
    this.controls.forEach((control, i) => control.show(position[i]));
    this.readouts.forEach((readout, i) => readout.show(this.scene.readouts[i].states[state]));
    return true;
  }

  move(position) {
    if (this.show(position)) this.host.dispatchEvent(new Event("mm-move"));
  }

  get lastStep() {
    return this.scene.controls[this.stepper].keys.length - 1;
  }

  advance(by) {
    this.move(replaced(this.position, this.stepper, clamp(this.position[this.stepper] + by, 0, this.lastStep)));
  }

  step(by) {
    if (this.stepper === undefined) return;
    this.pause();
    this.advance(by);
    const { label, texts } = this.scene.controls[this.stepper];
    this.announce(plain(`${label} ${texts[this.position[this.stepper]]}`), false);
  }

  reset() {
    this.pause();
    if (this.surface) this.surface.viewText = this.home.view;
    this.move(this.home.position);
  }

  // Show the state that a link asks for. Reset then returns to it.
  open(state, link) {
    Object.assign(this, { home: state, link });
    this.reset();
    this.note.textContent = state.note;
    this.returnButton.hidden = !link;
    this.focus();
  }

  goBack() {
    this.returnButton.hidden = true;
    this.link.scrollIntoView({ block: "center", behavior: "instant" });
    this.link.focus({ preventScroll: true });
  }

  focus() {
    this.frame.focus({ preventScroll: true });
  }

  // A figure that is taller than the window shows its top.
  reveal() {
    this.host.scrollIntoView({ block: this.host.offsetHeight > innerHeight - 120 ? "start" : "center", behavior: "instant" });
  }

  togglePlay() {
    if (this.timer || this.stepper === undefined) return this.pause();
    if (this.position[this.stepper] === this.lastStep) this.advance(-Infinity);
    const calm = matchMedia("(prefers-reduced-motion: reduce)").matches;
    this.timer = setInterval(() => {
      this.advance(1);
      if (this.position[this.stepper] === this.lastStep || !this.host.isConnected) this.pause();
    }, calm ? 1000 : clamp(9000 / this.lastStep, 20, 750));
    relabel(this.playButton, "pause", "Pause (space)");
  }

  pause() {
    if (!this.timer) return;
    this.timer = clearInterval(this.timer);
    relabel(this.playButton, "play", "Play (space)");
  }

  announce(text, visible = true) {
    this.status.textContent = text;
    this.status.classList.toggle("visible", visible);
    clearTimeout(this.statusTimer);
    this.statusTimer = setTimeout(() => this.status.replaceChildren(), 2000);
  }

  // The class alone fills the window, which is all that some phones allow.
  setFull(full) {
    const { host, frame } = this;
    const inside = document.fullscreenElement === host;
    if (!full && inside) return document.exitFullscreen(); // whose event calls this again
    if (full === this.full) return;
    this.full = full;
    // The empty place keeps its height, so that the page behind does not move.
    host.style.height = full ? `${host.getBoundingClientRect().height}px` : "";
    host.classList.toggle("mm-full", full);
    frame.classList.toggle("full", full);
    relabel(this.fullButton, ...(full ? ["close", "Leave full screen (Escape)"] : ["full", "Full screen (F)"]));
    if (this.scene.wide) this.fit();
    if (full && !inside) frame.requestFullscreen?.().catch(() => {});
    if (full) this.focus();
  }

  async visitNeighbour(by) {
    const hosts = [...document.querySelectorAll(".mm-player")].filter((host) => host.checkVisibility?.() ?? true);
    const next = hosts[hosts.indexOf(this.host) + by]?.player;
    if (!next) return this.announce(by > 0 ? "This is the last figure" : "This is the first figure");
    this.pause();
    const full = this.full;
    if (document.fullscreenElement) await document.exitFullscreen();
    this.setFull(false);
    next.reveal();
    next.focus();
    next.setFull(full);
  }

  onKey(event) {
    if (event.ctrlKey || event.metaKey || event.altKey || event.defaultPrevented) return;
    const { tagName, type } = event.target;
    const key = event.key.length === 1 ? event.key.toLowerCase() : event.key;
    // A focused input or button keeps the keys that it has a use for. But in full screen the
    // arrows come from a clicker, and they step unless Shift is held.
    const keepsArrows = (type === "range" || type === "radio") && (!this.full || event.shiftKey);
    if (keepsArrows && /^(Arrow|Home|End)/.test(key)) return event.stopPropagation();
    const presses = key === " " ? tagName === "BUTTON" || type === "checkbox" : key === "Enter" && tagName === "BUTTON" && !event.shiftKey;
    if (presses) return event.stopPropagation();
    const steps = { ArrowRight: 1, PageDown: 1, ArrowLeft: -1, PageUp: -1, Home: -Infinity, End: Infinity };
    const actions = {
      " ": () => this.togglePlay(), r: () => this.reset(), f: () => this.setFull(!this.full),
      n: () => this.visitNeighbour(1), p: () => this.visitNeighbour(-1),
    };
    if (this.full) Object.assign(steps, { ArrowDown: 1, ArrowUp: -1 });
    if (this.full) actions.Escape = () => this.setFull(false);
    if (key in steps) this.step(steps[key]);
    else if (key in actions) actions[key]();
    else return this.full && event.stopPropagation(); // a stray key must not edit a notebook out of sight
    event.preventDefault();
    event.stopPropagation();
  }

  // Sphinx, JupyterLab and a plain page mark their themes differently, but all colour their text.
  watchTheme() {
    const update = () => {
      const [red, green, blue] = getComputedStyle(this.host).color.match(/[\d.]+/g)?.map(Number) ?? [];
      this.frame.classList.toggle("dark", red + green + blue > 384);
      this.surface?.paint();
    };
    const observer = new MutationObserver(update);
    for (const node of [document.documentElement, document.body]) observer.observe(node, { attributes: true });
    for (const query of ["(prefers-color-scheme: dark)", "print"]) matchMedia(query).addEventListener("change", update);
    new IntersectionObserver(update).observe(this.host); // a widget is built before it joins the page
    update();
  }
}
