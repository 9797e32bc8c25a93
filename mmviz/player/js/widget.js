// In a notebook with a kernel: keep each <mm-figure> of this widget in step with Python.
// The figures are plain HTML, so a saved notebook still plays when the kernel has gone.

mmPlayer();

export default {
  initialize({ model }) {
    const selector = `mm-figure[data-widget="${model.get("_key")}"]`;
    const follow = () => document.querySelectorAll(selector).forEach((host) => host.player?.show(model.get("_position")));
    const listeners = {
      "mm-ready": ({ target }) => target.matches(selector) && follow(),
      "mm-move": ({ target }) => {
        if (!target.matches(selector)) return;
        model.set("_position", target.player.position);
        model.save_changes();
      },
    };
    const closed = new AbortController();
    for (const [type, listener] of Object.entries(listeners)) addEventListener(type, listener, { capture: true, signal: closed.signal });
    model.on("change:_position", follow);
    follow();
    return () => closed.abort();
  },

  // This is called only inside another widget, such as a VBox.
  render({ model, el }) {
    const host = document.createElement("mm-figure");
    host.id = `figure-${model.get("_name")}`;
    Object.assign(host.dataset, {
      widget: model.get("_key"), scene: model.get("_scene"), position: JSON.stringify(model.get("_position")),
    });
    el.append(host);
  },
};
