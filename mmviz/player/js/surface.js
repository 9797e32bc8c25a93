// The 3-D panel. A depth buffer filled by hand is quick without a graphics card,
// and it can colour each pixel by its height, in the bands of the contour map.

const HOME_VIEW = { turn: -0.5, tilt: 1.02 }; // nearly as the map lies, and high enough to see into basins
const RELIEF = 1; // the surface's height, where its base is 2 wide
const MESH = 20; // about so many lines cross the surface each way, to show its shape

class Surface {
  constructor(player, surface, label) {
    this.player = player;
    this.surface = surface;
    this.aspect = 1;
    this.width = 340;
    this.view = { ...HOME_VIEW };
    this.heights = new Map();
    this.canvas = make("canvas", {
      role: "img", tabindex: 0, "aria-label": `${label} Shift and the arrow keys turn it.`,
      onkeydown: (event) => this.onKey(event),
    });
    this.node = make("div", { class: "panel relief" }, this.canvas,
      make("span", { class: "hint", html: `height: ${surface.label} · drag to turn` }));
    this.sheet = make("canvas");
    this.bands = Array.from({ length: surface.top + 1 }, (_, height) => {
      const band = surface.levels.findIndex((level, i) => i && height <= level * surface.top) - 1;
      return parseInt(surface.colours[band].slice(1), 16);
    });
    let last;
    onDrag(this.canvas, (event) => (last = event), (event) => {
      this.rotate((event.clientX - last.clientX) / 110, (event.clientY - last.clientY) / 160);
      last = event;
    });
    new ResizeObserver(() => this.paint()).observe(this.node);
  }

  onKey(event) {
    const by = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] }[event.key];
    if (!by || !event.shiftKey) return;
    event.preventDefault();
    this.rotate(by[0] * 0.15, by[1] * 0.1);
  }

  rotate(turn, tilt) {
    this.view = { turn: this.view.turn + turn, tilt: clamp(this.view.tilt + tilt, 0.05, 1.5) };
    this.paint();
  }

  // The view as a link writes it. Anything but two numbers sets the usual view.
  get viewText() {
    return [this.view.turn, this.view.tilt].map((angle) => +angle.toFixed(2)).join("_");
  }

  set viewText(text) {
    const [turn, tilt] = (text ?? "").split("_").map(parseFloat);
    this.view = Number.isFinite(turn + tilt) ? { turn, tilt } : HOME_VIEW;
    this.rotate(0, 0);
  }

  show(state) {
    this.state = state;
    this.paint();
  }

  // Undo the two differences that Python took.
  heightsOf(state) {
    if (!this.heights.has(state)) {
      const z = Float32Array.from(this.surface.states[state].differences);
      const columns = this.surface.axes[0].nodes.length;
      for (let i = 0; i < z.length; i++) if (i % columns) z[i] += z[i - 1];
      for (let i = columns; i < z.length; i++) z[i] += z[i - columns];
      this.heights.set(state, z);
    }
    return this.heights.get(state);
  }

  // Map (x, y) in [-1, 1] and a height in [0, 1] to [right, down, away], in canvas widths.
  camera() {
    const [c, s] = [Math.cos(this.view.turn), Math.sin(this.view.turn)];
    const [flat, steep] = [Math.cos(this.view.tilt), Math.sin(this.view.tilt)];
    return (x, y, height) => {
      const ahead = x * s + y * c;
      const up = (height - 0.4) * RELIEF;
      return [0.5 + 0.32 * (x * c - y * s), 0.535 - 0.32 * (ahead * steep + up * flat), ahead * flat - up * steep];
    };
  }

  // On the screen, detail is limited so that a turn takes one frame.
  paint({ ink = getComputedStyle(this.node).color, width = this.node.clientWidth * devicePixelRatio, detail = 640 } = {}) {
    const size = Math.round(width);
    if (!size || this.state === undefined) return;
    if (this.canvas.width !== size) this.canvas.width = this.canvas.height = size;
    const pen = this.canvas.getContext("2d");
    const project = this.camera();
    pen.setTransform(size / 340, 0, 0, size / 340, 0, 0); // the units of the other panels
    pen.clearRect(0, 0, 340, 340);
    this.paintAxes(pen, project, ink);
    const nodes = this.rasterize(project, Math.min(Math.round(size * 1.25), detail));
    pen.drawImage(this.sheet, 0, 0, 340, 340);
    this.paintMinima(pen, nodes);
  }

  rasterize(project, size) {
    if (this.sheet.width !== size || !this.depth) {
      this.sheet.width = this.sheet.height = size;
      this.image = new ImageData(size, size);
      this.depth = new Float32Array(size * size);
    }
    const { depth, bands } = this;
    const pixels = new Uint32Array(this.image.data.buffer).fill(0);
    depth.fill(Infinity);
    const [xs, ys] = this.surface.axes.map((axis) => axis.nodes);
    const z = this.heightsOf(this.state);
    const [u, v, away, light] = [0, 1, 2, 3].map(() => new Float32Array(z.length));
    const [n, top] = [xs.length, this.surface.top];
    const [lampX, lampY] = [Math.cos(3.6 - this.view.turn), Math.sin(3.6 - this.view.turn)];
    for (let k = 0; k < z.length; k++) {
      const [i, j] = [k % n, Math.floor(k / n)];
      const point = project(xs[i], ys[j], z[k] / top);
      u[k] = point[0] * size;
      v[k] = point[1] * size;
      away[k] = point[2];
      const [west, east] = [Math.max(i - 1, 0), Math.min(i + 1, n - 1)];
      const [south, north] = [Math.max(j - 1, 0), Math.min(j + 1, ys.length - 1)];
      const dx = ((z[j * n + east] - z[j * n + west]) / top / (xs[east] - xs[west])) * RELIEF;
      const dy = ((z[north * n + i] - z[south * n + i]) / top / (ys[north] - ys[south])) * RELIEF;
      const facing = (0.75 - 0.66 * (dx * lampX + dy * lampY)) / Math.sqrt(1 + dx * dx + dy * dy);
      light[k] = 0.72 + 0.28 * facing;
    }
    const triangle = (a, b, c) => {
      const bu = u[b] - u[a], bv = v[b] - v[a], cu = u[c] - u[a], cv = v[c] - v[a];
      const scale = 1 / (bu * cv - cu * bv);
      const left = Math.max(Math.ceil(Math.min(u[a], u[b], u[c])), 0);
      const right = Math.min(Math.max(u[a], u[b], u[c]), size - 1);
      const bottom = Math.min(Math.max(v[a], v[b], v[c]), size - 1);
      for (let y = Math.max(Math.ceil(Math.min(v[a], v[b], v[c])), 0); y <= bottom; y++) {
        for (let x = left; x <= right; x++) {
          const q = ((x - u[a]) * cv - (y - v[a]) * cu) * scale;
          const r = ((y - v[a]) * bu - (x - u[a]) * bv) * scale;
          const p = 1 - q - r;
          if (!(p > -1e-4 && q > -1e-4 && r > -1e-4)) continue;
          const distance = p * away[a] + q * away[b] + r * away[c];
          if (distance >= depth[y * size + x]) continue;
          depth[y * size + x] = distance;
          const rgb = bands[(p * z[a] + q * z[b] + r * z[c]) | 0];
          const lit = p * light[a] + q * light[b] + r * light[c];
          pixels[y * size + x] =
            0xff000000 | (((rgb & 255) * lit) << 16) | ((((rgb >> 8) & 255) * lit) << 8) | ((rgb >> 16) * lit);
        }
      }
    };
    for (let k = 0; k < z.length - n; k++) {
      if (k % n === n - 1) continue;
      triangle(k, k + 1, k + n);
      triangle(k + 1, k + n + 1, k + n);
    }
    // Darken the pixels along an edge of the grid, unless a nearer slope hides them.
    const edge = (a, b) => {
      const count = Math.ceil(Math.max(Math.abs(u[b] - u[a]), Math.abs(v[b] - v[a])));
      for (let step = 0; step < count; step++) {
        const t = step / count;
        const at = Math.round(v[a] + t * (v[b] - v[a])) * size + Math.round(u[a] + t * (u[b] - u[a]));
        if (!(Math.abs(away[a] + t * (away[b] - away[a]) - depth[at]) < 0.03)) continue;
        pixels[at] -= (pixels[at] >> 3) & 0x1f1f1f;
      }
    };
    const [across, along] = [xs, ys].map((line) => Math.ceil((line.length - 1) / MESH));
    for (let k = 0; k < z.length; k++) {
      if ((k % n) % across === 0 && k + n < z.length) edge(k, k + n);
      if (Math.floor(k / n) % along === 0 && k % n < n - 1) edge(k, k + 1);
    }
    this.sheet.getContext("2d").putImageData(this.image, 0, 0);
    return { u, v, away, size };
  }

  // A minimum behind a ridge is drawn hollow, so that all can be counted from any side.
  paintMinima(pen, { u, v, away, size }) {
    for (const k of this.surface.states[this.state].minima) {
      const [x, y] = [(u[k] * 340) / size, (v[k] * 340) / size];
      const hidden = this.depth[Math.round(v[k] - 2) * size + Math.round(u[k])] < away[k] - 0.08;
      const mark = new Path2D(`M${x} ${y}l-5 -10h10z`);
      pen.fillStyle = this.surface.mark;
      pen.strokeStyle = hidden ? this.surface.mark : "#fff";
      pen.lineWidth = hidden ? 1.6 : 1;
      if (!hidden) pen.fill(mark);
      pen.stroke(mark);
    }
  }

  paintAxes(pen, project, ink) {
    const at = (x, y, height = 0) => project(x, y, height).map((value) => value * 340);
    const line = (from, to) => pen.stroke(new Path2D(`M${from[0]} ${from[1]}L${to[0]} ${to[1]}`));
    Object.assign(pen, { fillStyle: ink, strokeStyle: "#8891a0", lineWidth: 0.8, textAlign: "center",
      textBaseline: "middle", font: "12px system-ui, sans-serif" });
    const corners = [[-1, -1], [1, -1], [1, 1], [-1, 1]];
    const z = this.heightsOf(this.state);
    const n = this.surface.axes[0].nodes.length;
    [0, n - 1, z.length - 1, z.length - n].forEach((k, i) => {
      line(at(...corners[i]), at(...corners[(i + 1) % 4]));
      line(at(...corners[i]), at(...corners[i], z[k] / this.surface.top));
    });
    this.surface.axes.forEach((axis, i) => {
      const place = (along, out) => (i ? at(out, along) : at(along, out));
      const near = place(0, 1)[2] < place(0, -1)[2] ? 1 : -1;
      const write = (text, [x, y]) => pen.fillText(text, clamp(x, 10, 330), Math.min(y, 332));
      for (const [along, text] of axis.ticks) {
        line(place(along, near), place(along, near * 1.05));
        write(text, place(along, near * 1.16));
      }
      const lowered = axis.label.replace(/<sub>(\d)<\/sub>/g, (_, digit) => "₀₁₂₃₄₅₆₇₈₉"[digit]);
      write(plain(lowered), place(0, near * 1.42));
    });
  }

  picture() {
    this.paint({ ink: INK, width: SHARPNESS * this.width, detail: Infinity });
    const html = `<svg viewBox="0 0 1 1"><image width="1" height="1" href="${this.canvas.toDataURL()}"/></svg>`;
    this.paint();
    return make("div", { html }).firstChild;
  }
}
