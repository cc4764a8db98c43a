// The panel. Python describes each control, and this file makes it and keeps it up to date.

// Each kind takes a control and a function that sends a value. It gives a node, and a function
// that shows the control's next description.
const KINDS = {
  choice(control, set) {
    const options = control.choices.map((name) => element("option", {}, name));
    const onchange = () => set(menu.selectedIndex);
    const menu = element("select", { "aria-label": control.label, onchange }, ...options);
    return [labelled(control, menu), (now) => (menu.selectedIndex = now.value)];
  },

  switch(control, set) {
    const box = element("input", { type: "checkbox", onchange: () => set(box.checked) });
    return [labelled(control, box), (now) => (box.checked = now.value)];
  },

  text(control, set) {
    const box = typedBox(control.label, () => set(box.value));
    box.placeholder = control.hint ?? "";
    return [labelled(control, box), (now) => box.offer(now.value)];
  },

  slider(control, set) {
    const box = typedBox(`${control.label} as a number`, () => set(numberIn(box)));
    const track = slider(control.label, (value, isMoving) => {
      box.value = control.whole ? value : shortNumber(value);
      set(value, isMoving);
    });
    const show = (now) => {
      track.show(now);
      if (!track.isHeld) box.offer(now.whole ? String(now.value) : shortNumber(now.value));
    };
    return [row(control, element("span", { class: "tack-pair tack-slider" }, track, box)), show];
  },

  range(control, set) {
    let limits;
    const typed = (box, k) => (box.value === shortNumber(limits[k]) ? limits[k] : numberIn(box));
    const boxes = ["Lowest", "Highest"].map((name) => typedBox(name, () => set(boxes.map(typed))));
    const onchange = () => set(follows.checked ? null : limits);
    const follows = element("input", { type: "checkbox", onchange });
    const node = element(
      "div",
      {},
      row(control, element("span", { class: "tack-pair" }, ...boxes)),
      labelled({ label: "Auto range" }, follows),
    );
    const show = (now) => {
      limits = now.value;
      boxes.forEach((box, k) => box.offer(shortNumber(limits[k])));
      follows.checked = !now.fixed;
    };
    return [node, show];
  },

  checks(control, set) {
    const onchange = () => set(boxes.flatMap((box, k) => (box.checked ? [k] : [])));
    const boxes = control.choices.map(() => element("input", { type: "checkbox", onchange }));
    const items = control.choices.map((name, k) =>
      element("label", { title: name }, boxes[k], element("span", {}, name)),
    );
    const all = [
      button("All", () => set([...boxes.keys()])),
      button("None", () => set([])),
    ];
    const node = element(
      "div",
      {},
      element("div", { class: "tack-checks", role: "group", "aria-label": control.label }, ...items),
      element("div", { class: "tack-buttons", hidden: boxes.length < 5 }, ...all),
    );
    const show = (now) => {
      const shown = new Set(now.value);
      boxes.forEach((box, k) => (box.checked = shown.has(k)));
    };
    return [node, show];
  },

  buttons(control, set) {
    const buttons = control.choices.map((name, k) => button(name, () => set(k)));
    return [element("div", { class: "tack-buttons" }, ...buttons), () => {}];
  },

  remove(control, set) {
    const node = button(control.label, () => set(true), icon("close"));
    node.className = "tack-close";
    return [node, () => {}];
  },

  note: (control) => [element("code", {}, control.label), () => {}],
};

function row(control, input, tag = "div") {
  const name = element("span", { title: control.label }, control.label);
  return element(tag, { class: "tack-row" }, name, input);
}

function labelled(control, input) {
  return row(control, input, "label");
}

function numberIn(box) {
  return box.value.trim() ? Number(box.value) : NaN;
}

// A box whose text is not replaced while it is typed in, nor when only a mistake was made in it.
function typedBox(label, onchange) {
  const box = element("input", { type: "text", "aria-label": label, spellcheck: "false" });
  let [offered, isTyping] = [null, false];
  box.maxLength = 2000;
  box.addEventListener("input", () => (isTyping = true));
  box.addEventListener("change", () => ((isTyping = false), onchange()));
  box.offer = (text) => {
    if (!isTyping && (text !== offered || !box.matches(":focus"))) box.value = text;
    offered = text;
  };
  return box;
}

// A slider that has no step of its own takes 200, and gives round values.
function slider(label, onvalue) {
  const track = element("input", { type: "range", "aria-label": label });
  let [low, step, high] = [0, 1, 1];
  const value = () => {
    const digits = Math.min(Math.max(2 - Math.floor(Math.log10(step)), 0), 100);
    const exact = low + step * track.valueAsNumber;
    return Math.min(Math.max(step ? Number(exact.toFixed(digits)) : low, low), high);
  };
  track.addEventListener("input", () => onvalue(value(), true));
  track.addEventListener("pointerdown", () => (track.isHeld = true));
  for (const name of ["pointerup", "pointercancel", "blur"]) {
    track.addEventListener(name, () => (track.isHeld = false));
  }
  track.show = (control) => {
    if (track.isHeld) return;
    [low, high] = [control.min, control.max];
    step = control.step || (control.whole ? 1 : (high - low) / 200);
    track.max = step ? Math.floor((high - low) / step + 1e-9) : 0;
    track.value = step ? (control.value - low) / step : 0;
    track.setAttribute("aria-valuetext", shortNumber(control.value));
  };
  return track;
}

// Nodes stay for as long as their controls do, so that a drag or the focus is never lost.
function makePanel(send) {
  const node = element("aside", { class: "tack-panel", "aria-label": "Controls" });
  let [made, sections] = [new Map(), new Map()];

  function arrange(parent, children) {
    for (const child of [...parent.children]) if (!children.includes(child)) child.remove();
    children.forEach((child, k) => {
      if (parent.children[k] !== child) parent.insertBefore(child, parent.children[k] ?? null);
    });
  }

  function show(controls) {
    const [kept, groups] = [new Map(), new Map()];
    const hadFocus = node.matches(":focus-within");
    for (const control of controls) {
      const key = JSON.stringify([control.id, control.kind, control.label, control.choices]);
      const set = (value, moving = false) => send({ type: "set", id: control.id, value, moving });
      const [child, update] = made.get(key) ?? KINDS[control.kind](control, set);
      kept.set(key, [child, update]);
      update(control);
      groups.set(control.group, [...(groups.get(control.group) ?? []), child]);
    }
    const next = new Map();
    for (const [name, children] of groups) {
      const heading = () => element("h3", {}, name);
      const section = sections.get(name) ?? element("section", { "aria-label": name }, heading());
      arrange(section, [section.firstChild, ...children]);
      next.set(name, section);
    }
    arrange(node, [...next.values()]);
    [made, sections] = [kept, next];
    if (hadFocus && !node.matches(":focus-within")) node.querySelector("button, select")?.focus();
  }

  return { node, show };
}

// The bar that scrubs and plays time. A step is asked for only when the last one has arrived.
function makeTimeBar(send, whenIdle) {
  let [control, timer, isPlaying, fps] = [null, 0, false, 20];
  const go = (value, moving) => send({ type: "set", id: "time", value, moving });
  const track = slider("Time step", (value, moving) => (play(false), go(value, moving)));
  const toggle = button("Play", () => play(!isPlaying), icon("play"));
  const text = element("output");
  const node = element("div", { class: "tack-time", hidden: true }, toggle, track, text);

  function advance() {
    const start = performance.now();
    go((control.value + 1) % (control.max + 1), false);
    const own = (timer = {});
    whenIdle(() => {
      const pause = start + 1000 / fps - performance.now();
      setTimeout(() => isPlaying && timer === own && advance(), pause);
    });
  }

  function play(wanted) {
    if (!control || wanted === isPlaying) return;
    isPlaying = wanted;
    toggle.replaceChildren(icon(wanted ? "pause" : "play"));
    toggle.title = toggle.ariaLabel = wanted ? "Pause" : "Play";
    if (wanted) advance();
  }

  return {
    node,
    play,
    toggle: () => play(!isPlaying),
    setRate: (rate) => (fps = rate),
    step(by) {
      play(false);
      if (control) go(Math.min(Math.max(control.value + by, 0), control.max), false);
    },
    show(now) {
      node.hidden = !(control = now);
      if (!now) return;
      track.show(now);
      text.textContent = `t = ${now.time} · step ${now.value} of 0–${now.max}`;
    },
  };
}
