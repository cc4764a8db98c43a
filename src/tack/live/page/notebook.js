// The view as a widget, over the notebook's own channel.

const SILENCE = 4000;

function render({ model, el }) {
  const hiding = element("style");
  let timer = 0;

  // A kernel that is busy, or gone, says nothing.
  function transmit(packet) {
    timer ||= setTimeout(() => {
      view.say("connection", "Waiting for the kernel. If it was restarted, run the cell again.");
    }, SILENCE);
    try {
      model.send(packet);
    } catch {
      view.say("connection", "The kernel is gone. Run the cell again.");
    }
  }

  function receive(text, [frame]) {
    timer = clearTimeout(timer);
    const state = JSON.parse(text);
    if (state.still) hiding.textContent = `.${CSS.escape(state.still)} { display: none !important }`;
    view.receive(state, frame ?? new ArrayBuffer(0));
  }

  el.append(hiding);
  const view = mount(el, transmit, { isInNotebook: true });
  model.on("msg:custom", receive);
  view.connect();
  return () => {
    view.remove();
    clearTimeout(timer);
    model.off("msg:custom", receive);
    hiding.remove();
  };
}

export default { render };
