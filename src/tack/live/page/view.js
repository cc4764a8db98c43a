// The view: a toolbar, the picture, the panel and what is said over the picture.

const LARGEST_SIDE = 4096;
const MOST_PIXELS = 4e6;
const NARROW = 600;

// A picture's text grows with its shorter side. Under this side, dense pixels make it too small.
const LEAST_DENSE_SIDE = 500;

const HELP = [
  ["Orbit", "Drag, one finger, or the arrow keys"],
  ["Pan", "Right-drag, two fingers, or Shift with a drag or the arrows"],
  ["Zoom", "The wheel, a pinch, or + and −"],
  ["Read values", "Click, tap, or Enter for the centre"],
  ["Look along an axis", "X, Y or Z, and with Shift from the other side"],
  ["Fit, reset", "F, R"],
  ["Play, step", "Space, and the comma and the full stop"],
  ["Save, code", "S, C"],
];

function table(rows) {
  const cells = rows.flatMap(([name, text]) => [element("dt", { title: name }, name), element("dd", {}, text)]);
  return element("dl", {}, ...cells);
}

// `transmit` sends a packet's text. The caller reports replies and the state of the connection.
function mount(parent, transmit, { isInNotebook = false, onTitle = () => {} } = {}) {
  let [size, page, controls, asked, frames, spin] = [null, null, null, "", 0, false];
  let pick = null;

  const link = makeLink(transmit, (isBusy) => root.setAttribute("aria-busy", isBusy));
  const send = (message) => {
    spin &&= message.id === "time";
    link.send(message);
  };
  const look = (side) => () => send({ type: "look", side });
  const [save, code] = ["save", "code"].map((type) => () => link.send({ type }));
  const toggle = (type, label) => {
    const node = button(label, () => send({ type, value: node.ariaPressed !== "true" }));
    node.ariaPressed = "false";
    return node;
  };
  const group = (...children) => element("span", { class: "tack-group" }, ...children);
  const word = (text) => element("span", { class: "tack-word" }, text);

  const title = element("strong", { class: "tack-title" });
  const toggles = { parallel: toggle("parallel", "Parallel"), shadows: toggle("shadows", "Shadows") };
  const sides = ["+x", "-x", "+y", "-y", "+z", "-z"].map((side) =>
    button(`Look from ${side}`, look(side), side.toUpperCase().replace("-", "−")),
  );
  const panel = makePanel(send);
  const panelButton = button("Controls", () => showPanel(panel.node.hidden), icon("panel"));
  const toolbar = element(
    "div",
    { class: "tack-toolbar" },
    title,
    group(button("Reset", look("home"), icon("home")), button("Fit", look("fit"), icon("fit"))),
    group(...sides),
    group(...Object.values(toggles)),
    group(
      button("Save the picture", save, icon("save"), word("Save")),
      button("Copy as code", code, icon("code"), word("Code")),
    ),
    group(button("Help", help, icon("help")), panelButton),
  );

  const canvas = element("canvas", {
    tabindex: 0,
    role: "application",
    "aria-label": "The picture. Arrow keys turn it, and the question mark lists all keys.",
  });
  const pin = element("div", { class: "tack-pin", hidden: true });
  const readout = element("div", { class: "tack-card tack-readout", role: "status", hidden: true });
  const values = element("div", { tabindex: 0 });
  readout.append(values, closer("Close the values", closePick));
  const said = Object.fromEntries(
    ["connection", "error", "notes"].map((kind) => {
      const role = kind === "notes" ? "status" : "alert";
      return [kind, element("div", { class: `tack-card tack-${kind}`, role, hidden: true })];
    }),
  );
  const messages = element("div", { class: "tack-messages" }, ...Object.values(said));
  const stage = element("div", { class: "tack-stage" }, canvas, pin, readout, messages);
  const time = makeTimeBar(send, link.whenIdle);
  const dialog = element("dialog", { onclick: (event) => event.target === dialog && dialog.close() });
  const main = element("div", { class: "tack-main" }, stage, time.node);
  const body = element("div", { class: "tack-body" }, main, panel.node);
  // The last attribute keeps JupyterLab's shortcuts from taking the keys.
  const attributes = { class: "tack-view", "data-lm-suppress-shortcuts": "true" };
  const root = element("div", attributes, toolbar, body, dialog);
  parent.append(root);
  showPanel((root.clientWidth || innerWidth) >= NARROW);

  function showPanel(isShown) {
    panel.node.hidden = !isShown;
    panelButton.ariaPressed = String(isShown);
  }

  function closer(label, onclick) {
    const node = button(label, onclick, icon("close"));
    node.className = "tack-close";
    return node;
  }

  function say(kind, text) {
    said[kind].hidden = !text;
    const dismiss = kind === "error" ? [closer("Dismiss", () => say(kind, ""))] : [];
    const style = text.includes("\n  ") ? "pre" : "p";
    said[kind].replaceChildren(element(style, {}, text), ...dismiss);
  }

  function openDialog(heading, ...children) {
    const close = closer("Close", () => dialog.close());
    dialog.replaceChildren(element("div", {}, element("h3", {}, heading), ...children, close));
    dialog.ariaLabel = heading;
    if (!dialog.open) dialog.showModal();
  }

  function help() {
    openDialog("Mouse, touch and keys", table(HELP));
  }

  function showCode({ python, shell, remark }) {
    const part = (name, text, note = "") => {
      const listing = element("pre", { tabindex: 0, "aria-label": name, hidden: !text }, text);
      const copy = button(`Copy the ${name}`, () => copyText(listing, copy), "Copy");
      copy.hidden = !text;
      const header = element("header", {}, element("h4", {}, name.replace(/^s/, "S")), copy);
      return element("section", {}, header, element("p", { hidden: !note }, note), listing);
    };
    openDialog("Draw this picture again", part("Python", python), part("shell command", shell, remark));
  }

  async function copyText(listing, copy) {
    try {
      await navigator.clipboard.writeText(listing.textContent);
      copy.textContent = "Copied";
    } catch {
      getSelection().selectAllChildren(listing);
      copy.textContent = "Selected: now copy it";
    }
  }

  function closePick() {
    showPick(null);
    link.send({ type: "unpick" });
  }

  // The values change in place, so that the box keeps its scrolling and its button.
  function showPick(now) {
    pick = now;
    [readout.hidden, pin.hidden] = [!pick, !pick?.found];
    if (!pick) return;
    const { found } = pick;
    const nothing = [element("p", {}, "No surface, line or point is there.")];
    const parts = found ? [found.place, found.values].filter((r) => r.length).map(table) : nothing;
    values.replaceChildren(...parts);
    placePick();
  }

  function placePick() {
    if (!pick) return;
    const [picture, around] = [frame(), stage.getBoundingClientRect()];
    const left = picture.left - around.left + pick.x * picture.width;
    const top = picture.top - around.top + pick.y * picture.height;
    Object.assign(pin.style, { left: `${left}px`, top: `${top}px` });
    const isInTheWay = left < readout.offsetWidth + 40 && top > around.height / 2;
    readout.classList.toggle("tack-above", isInTheWay);
  }

  // The picture's rectangle on the screen. One of a fixed size is centred, and may be scaled.
  function frame() {
    const box = canvas.getBoundingClientRect();
    if (!size) return box;
    const scale = Math.min(box.width / size[0], box.height / size[1]);
    const [width, height] = size.map((side) => side * scale);
    const [left, top] = [box.left + (box.width - width) / 2, box.top + (box.height - height) / 2];
    return { left, top, width, height };
  }

  function sizeMessages(moving) {
    const sides = [stage.clientWidth, stage.clientHeight];
    const isHidden = document.hidden || !(sides[0] && sides[1]);
    if (isHidden) return asked === (asked = "") ? [] : [{ type: "leave" }];
    const limits = [Math.sqrt(MOST_PIXELS / sides[0] / sides[1]), LARGEST_SIDE / Math.max(...sides)];
    const density = Math.min(devicePixelRatio, Math.min(...sides) < LEAST_DENSE_SIDE ? 1 : 2, ...limits);
    const [width, height] = sides.map((side) => Math.max(Math.floor(side * density), 1));
    if (asked === (asked = `${width} ${height}`)) return [];
    return [{ type: "size", width, height, moving }];
  }

  async function draw(blob) {
    const number = ++frames;
    root.dataset.decoding = "";
    const bitmap = await createImageBitmap(blob, { colorSpaceConversion: "none" });
    if (number > Number(root.dataset.frame ?? 0)) {
      [canvas.width, canvas.height] = [bitmap.width, bitmap.height];
      canvas.getContext("2d").drawImage(bitmap, 0, 0);
      Object.assign(root.dataset, { frame: number, format: blob.type.slice(6) });
    }
    if (number === frames) delete root.dataset.decoding;
    bitmap.close();
  }

  function download(blob) {
    const address = URL.createObjectURL(blob);
    element("a", { href: address, download: page.filename ?? "view.png" }).click();
    setTimeout(() => URL.revokeObjectURL(address), 60000);
  }

  function turn() {
    if (!spin) return;
    link.send({ type: "orbit", x: -2 / page.orbit, y: 0, moving: true });
    setTimeout(() => link.whenIdle(turn), 1000 / page.fps);
  }

  function start(options) {
    page = options;
    time.setRate(page.fps ?? 20);
    time.play(Boolean(page.play));
    spin = Boolean(page.orbit);
    turn();
  }

  async function receive(state, bytes) {
    link.note(state.answered);
    const isMine = (part) => part?.for === link.client;
    const blob = bytes.byteLength && new Blob([bytes], { type: `image/${state.format}` });
    size = state.size ?? size;
    if (state.title) onTitle((title.title = title.textContent = state.title));
    if (state.background) stage.style.background = `rgb(${state.background.join(" ")})`;
    if (state.controls) {
      controls = state.controls;
      time.show(controls.find((control) => control.id === "time"));
    }
    // While input is on its way, the controls show that input and not an older state.
    if (controls && link.isIdle()) {
      panel.show(controls.filter((control) => control.id !== "time"));
      controls = null;
    }
    for (const name in toggles) if (name in state) toggles[name].ariaPressed = String(state[name]);
    if (state.notes) say("notes", state.notes.map(capitalized).join("\n"));
    if ("error" in state) say("error", capitalized(state.error));
    if (state.error) time.play(false);
    if ("pick" in state) showPick(state.pick);
    if (isMine(state.code)) showCode(state.code);
    if (isMine(state.save) && state.format === "png") download(blob);
    if (state.page && !page) start(state.page);
    if (page) say("connection", "");
    if (state.closed) disconnect("The view has been closed.");
    link.flush();
    if (blob) await draw(blob);
  }

  function capitalized(text) {
    return text.replace(/^(there|the|an?|cannot|no) /, (word) => word[0].toUpperCase() + word.slice(1));
  }

  function connect() {
    asked = "";
    link.setOpen(true);
    say("connection", page ? "" : "Drawing the first picture…");
    root.classList.remove("tack-offline");
    link.open(...sizeMessages(false), { type: "hello" });
  }

  function disconnect(reason) {
    time.play(false);
    link.setOpen(false);
    root.classList.add("tack-offline");
    say("connection", reason);
  }

  const keys = {
    " ": time.toggle,
    ",": () => time.step(-1),
    ".": () => time.step(1),
    s: save,
    c: code,
    "?": help,
    Escape: () => (closePick(), say("error", ""), isInNotebook && canvas.blur()),
  };
  listenForGestures(canvas, { send, frame, keys, isShy: isInNotebook });
  function resize() {
    placePick();
    sizeMessages(true).forEach(link.send);
  }
  const observer = new ResizeObserver(resize);
  observer.observe(stage);
  document.addEventListener("visibilitychange", resize);

  function remove() {
    observer.disconnect();
    document.removeEventListener("visibilitychange", resize);
    link.send({ type: "leave" });
    link.setOpen(false);
  }

  return { root, receive, connect, disconnect, say, remove };
}
