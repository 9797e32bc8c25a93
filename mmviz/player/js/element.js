// <mm-figure> swaps its picture for a player. A browser that is too old keeps the picture.

class FigureElement extends HTMLElement {
  async connectedCallback() {
    if (!window.DecompressionStream || !CSS.supports("container-type: inline-size")) {
      return this.querySelector(".mm-still")?.style.setProperty("display", "block");
    }
    const scene = this.player?.scene ?? await unpack(this.dataset.scene);
    if (this.player) return this.dispatchEvent(new Event("mm-ready")); // a notebook takes cells out and puts them back
    const home = { position: JSON.parse(this.dataset.position), view: this.dataset.view };
    const player = new Player(this, scene, home, !this.closest(".jp-Notebook, .jupyter-widgets"));
    this.dispatchEvent(new Event("mm-ready"));
    const query = new URLSearchParams(location.search);
    if (!player.linkable || query.get("figure") !== scene.name) return;
    player.open(linkedState(scene, query));
    // Figures and formulas above this one change height as they load.
    const settling = new ResizeObserver(() => player.reveal());
    settling.observe(document.body);
    for (const type of ["wheel", "pointerdown", "keydown"]) addEventListener(type, () => settling.disconnect(), true);
    setTimeout(() => settling.disconnect(), 4000);
  }
}

if (!customElements.get("mm-figure")) {
  customElements.define("mm-figure", FigureElement);
  addEventListener("click", followLink, true);
  addEventListener("popstate", leaveFigure);
}
