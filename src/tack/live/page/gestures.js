// The mouse, fingers and keys on the picture. Lengths that are sent are in heights of the picture.

const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
const SIDES = { x: "+x", y: "+y", z: "+z", X: "-x", Y: "-y", Z: "-z", f: "fit", r: "home" };

// `frame` gives the picture's rectangle on the screen, and `keys` has the view's other keys.
// With `isShy`, the wheel scrolls the page until the picture has the focus.
function listenForGestures(surface, { send, frame, keys, isShy }) {
  const pointers = new Map();
  let travel = 0;

  const move = (type, x, y) => send({ type, x, y, moving: true });

  function zoom(by, x, y) {
    const { left, top, width, height } = frame();
    const at = { x: (x - left - width / 2) / height, y: (y - top - height / 2) / height };
    send({ type: "zoom", by, ...at, moving: true });
  }

  function pinch() {
    const [a, b] = pointers.values();
    return { x: (a.x + b.x) / 2, y: (a.y + b.y) / 2, gap: Math.hypot(a.x - b.x, a.y - b.y) || 1 };
  }

  surface.addEventListener("pointerdown", (event) => {
    surface.setPointerCapture(event.pointerId);
    surface.focus({ preventScroll: true });
    travel = pointers.size || event.button ? Infinity : 0;
    pointers.set(event.pointerId, { x: event.clientX, y: event.clientY });
  });

  surface.addEventListener("pointermove", (event) => {
    const last = pointers.get(event.pointerId);
    if (!last) return;
    const [dx, dy, { height }] = [event.clientX - last.x, event.clientY - last.y, frame()];
    // A hand shakes a little in a click.
    if (!travel && Math.hypot(dx, dy) < 4) return;
    travel = Infinity;
    const before = pointers.size > 1 && pinch();
    pointers.set(event.pointerId, { x: event.clientX, y: event.clientY });
    if (before) {
      const after = pinch();
      move("pan", (after.x - before.x) / height, (after.y - before.y) / height);
      zoom(Math.log2(after.gap / before.gap), after.x, after.y);
    } else if (event.ctrlKey) {
      send({ type: "zoom", by: (-3 * dy) / height, x: 0, y: 0, moving: true });
    } else {
      move(event.shiftKey || event.buttons & 6 ? "pan" : "orbit", dx / height, dy / height);
    }
  });

  for (const name of ["pointerup", "pointercancel"]) {
    surface.addEventListener(name, (event) => {
      if (!pointers.delete(event.pointerId) || pointers.size) return;
      const { left, top, width, height } = frame();
      const at = { x: (event.clientX - left) / width, y: (event.clientY - top) / height };
      send(travel || name === "pointercancel" ? { type: "rest" } : { type: "pick", ...at });
    });
  }

  surface.addEventListener("contextmenu", (event) => {
    event.preventDefault();
    event.stopPropagation();
  });

  const onWheel = (event) => {
    if (isShy && !surface.matches(":focus") && !event.ctrlKey) return;
    event.preventDefault();
    const pixels = event.deltaY * (event.deltaMode ? 30 : 1) * (event.ctrlKey ? 4 : 1);
    zoom(Math.max(Math.min(-pixels / 400, 1), -1), event.clientX, event.clientY);
  };
  surface.addEventListener("wheel", onWheel, { passive: false });

  surface.addEventListener("keydown", (event) => {
    const { key } = event;
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    if (key in ARROWS) move(event.shiftKey ? "pan" : "orbit", ...ARROWS[key].map((x) => x / 24));
    else if (key in SIDES) send({ type: "look", side: SIDES[key] });
    else if (["+", "=", "-"].includes(key)) {
      send({ type: "zoom", by: key === "-" ? -0.25 : 0.25, x: 0, y: 0, moving: true });
    } else if (key === "Enter" && !event.shiftKey) send({ type: "pick", x: 0.5, y: 0.5 });
    else if (key in keys) keys[key]();
    else return;
    event.preventDefault();
    event.stopPropagation();
  });
}
