// The page's end of the protocol. Only a few packets are ever unanswered: later input waits here,
// and merges.

const UNANSWERED = 2;

function makeLink(transmit, onBusy) {
  const client = Math.random().toString(36).slice(2, 12);
  let [sent, answered, waiting, whenIdle, isOpen] = [0, 0, [], [], false];
  const isIdle = () => sent === answered && !waiting.length;

  function flush() {
    if (isOpen && waiting.length && sent - answered < UNANSWERED) {
      const messages = waiting.splice(0, 64);
      transmit(JSON.stringify({ client, number: ++sent, messages }));
    }
    onBusy(isOpen && !isIdle());
    if (isOpen && isIdle()) whenIdle.splice(0).forEach((callback) => callback());
  }

  function send(message) {
    if (!isOpen) return;
    const last = waiting.at(-1);
    const isAlike = last?.type === message.type && last.id === message.id;
    if (isAlike && ["orbit", "pan"].includes(message.type)) {
      Object.assign(last, { x: last.x + message.x, y: last.y + message.y });
    } else if (isAlike && message.type === "zoom") {
      Object.assign(last, message, { by: last.by + message.by });
    } else if (isAlike && (message.type !== "set" || last.moving)) {
      Object.assign(last, message);
    } else {
      waiting = [...waiting.slice(-200), message];
    }
    flush();
  }

  return {
    client,
    send,
    isIdle,
    whenIdle: (callback) => (whenIdle.push(callback), flush()),
    // Input from before a break is dropped, since its picture was never seen.
    setOpen(value) {
      [isOpen, answered, waiting] = [value, sent, []];
      onBusy(false);
    },
    open: (...messages) => (waiting.push(...messages), flush()),
    note: (numbers) => (answered = Math.max(answered, numbers?.[client] ?? 0)),
    flush,
  };
}
