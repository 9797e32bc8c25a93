// In a notebook: the same element, with its position shared with the kernel.

mmPlayer();

export default {
  render({ model, el }) {
    const host = document.createElement("mm-figure");
    Object.assign(host, { id: `figure-${model.get("_name")}`, className: "mm-widget" });
    Object.assign(host.dataset, {
      scene: model.get("_scene"), position: JSON.stringify(model.get("_position")), lmSuppressShortcuts: true,
    });
    const follow = () => host.player?.show(model.get("_position"));
    host.addEventListener("mm-ready", follow);
    host.addEventListener("mm-move", () => {
      model.set("_position", host.player.position);
      model.save_changes();
    });
    model.on("change:_position", follow);
    el.append(host);
    return () => host.player?.pause();
  },
};
