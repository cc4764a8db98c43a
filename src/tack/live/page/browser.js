// The view as a page of its own, over a socket that it opens again whenever that breaks.

let [socket, isClosed] = [null, false];
const onTitle = (title) => (document.title = title === "Tack" ? title : `${title} · Tack`);
const view = mount(document.body, (packet) => socket.send(packet), { onTitle });

function open() {
  const address = new URL("socket", location.href);
  address.protocol = "ws:";
  const own = (socket = new WebSocket(address));
  own.binaryType = "arraybuffer";
  own.onopen = view.connect;
  own.onmessage = async ({ data }) => {
    const end = 4 + new DataView(data).getUint32(0);
    const state = JSON.parse(new TextDecoder().decode(data.slice(4, end)));
    isClosed ||= state.closed;
    try {
      await view.receive(state, data.slice(end));
    } finally {
      if (own.readyState === WebSocket.OPEN) own.send("seen");
    }
  };
  own.onclose = () => {
    if (isClosed) return;
    view.disconnect("The connection is lost. Trying again…");
    setTimeout(open, 1000);
  };
}

open();
view.root.querySelector("canvas").focus({ focusVisible: false });
