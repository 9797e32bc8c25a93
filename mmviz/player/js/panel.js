// One SVG panel: swaps in the pieces of a state, and lets handles be dragged.

class Panel {
  constructor(player, panel, pieces, label) {
    Object.assign(this, { player, panel, pieces, width: panel.points });
    const { width, height, defs, under, over } = panel;
    this.aspect = width / height;
    this.node = make("div", {
      class: "panel",
      html: `<svg viewBox="0 ${-height} ${width} ${height}" role="img" stroke-linejoin="round">
        <defs>${defs}</defs>${under}<g class="moving"></g>${over}</svg>`,
    });
    this.svg = this.node.firstChild;
    this.svg.setAttribute("aria-label", label);
    this.moving = this.node.querySelector(".moving");
    this.shown = [];
    this.handles = panel.handles.map((handle) => this.addHandle(handle));
  }

  show(state) {
    const pieces = this.panel.states[state];
    const slots = this.moving.children;
    while (slots.length < pieces.length) {
      this.moving.append(document.createElementNS(this.svg.namespaceURI, "g"));
    }
    for (let i = 0; i < slots.length; i++) {
      if (pieces[i] !== this.shown[i]) slots[i].innerHTML = this.pieces[pieces[i]] ?? "";
    }
    this.shown = pieces;
    this.panel.handles.forEach(({ x, y }, i) => {
      const visible = [x[state], y[state]].every((v) => v >= 0 && v <= 1000);
      this.handles[i].style.cssText = visible
        ? `left:${x[state] / 10}%;top:${y[state] / 10}%`
        : "visibility:hidden";
    });
  }

  // The sliders do the same job for a keyboard or a screen reader.
  addHandle(handle) {
    const node = make("div", { class: "handle", "aria-hidden": "true", title: "Drag me" });
    this.node.append(node);
    let candidates, alongX;
    const press = () => {
      this.player.pause();
      candidates = this.player.variations(handle.controls);
      // A point that rides on a curve should follow the pointer's x, whatever its height.
      const xs = candidates.map(({ state }) => handle.x[state]);
      const rises = xs.slice(1).map((x, i) => Math.sign(x - xs[i]));
      alongX = handle.controls.length === 1 && rises.every((sign) => sign && sign === rises[0]);
    };
    onDrag(node, press, (event) => {
      const box = this.svg.getBoundingClientRect();
      const distance = ({ state }) => Math.hypot(
        box.left + (handle.x[state] * box.width) / 1000 - event.clientX,
        alongX ? 0 : box.top + (handle.y[state] * box.height) / 1000 - event.clientY,
      );
      this.player.move(candidates.reduce((a, b) => (distance(b) < distance(a) ? b : a)).position);
    });
    return node;
  }

  // The contents of a free-standing SVG, in the light colours.
  picture() {
    return this.svg.cloneNode(true);
  }
}
