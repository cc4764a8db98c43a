// The panel. Python describes each control, and this file makes it and keeps it up to date.

// Each kind takes a control and a function that sends a value. It gives a node, and a function
// that shows the control's next description.
const KINDS = {
  choice(control, set) {
    const options = control.choices.map((name) => element("option", {}, name));
    const other = element("option", { hidden: true, disabled: true });
    const onchange = () => set(menu.selectedIndex);
    const menu = element("select", { "aria-label": control.label, onchange }, ...options, other);
    const show = (now) => {
      other.textContent = now.value < 0 ? (now.hint ?? "As given") : "";
      (options[now.value] ?? other).selected = true;
    };
    return [labelled(control, menu), show];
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
    const box = numberBox(`${control.label} as a number`, set);
    const width = () => (control.whole ? 1 : control.max - control.min);
    const track = slider(control.label, (value, isMoving) => {
      box.show(value, width());
      set(value, isMoving);
    });
    const show = (now) => {
      track.show((control = now));
      if (track.isHeld) return;
      box.show(now.value, width());
      // The box has room for all the slider's values, so that nothing shifts during a drag.
      box.makeRoom(track.values().map((value) => shortNumber(value, width())));
    };
    return [row(control, element("span", { class: "tack-pair tack-slider" }, track, box)), show];
  },

  // The end that was not typed goes back as it came, and not as it is shown.
  range(control, set) {
    let limits;
    const boxes = ["Lowest", "Highest"].map((name, k) =>
      numberBox(name, (value) => set((limits = limits.with(k, value)))),
    );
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
      const width = now.width ?? limits[1] - limits[0];
      boxes.forEach((box, k) => (box.show(limits[k], width), box.makeRoom()));
      follows.checked = !now.fixed;
    };
    return [node, show];
  },

  // With `nested`, the names are paths, and each group has a box for all that is in it.
  checks(control, set) {
    const paths = control.choices.map((name) => (control.nested ? name.split("/") : [name]));
    const [all, boxes] = [[...paths.keys()], new Map()];
    let shown;
    const mark = () => {
      for (const [box, members] of boxes) {
        box.checked = members.every((k) => shown.has(k));
        box.indeterminate = !box.checked && members.some((k) => shown.has(k));
      }
    };
    const turn = (members, isOn) => {
      for (const k of members) isOn ? shown.add(k) : shown.delete(k);
      mark();
      set([...shown]);
    };
    const item = (members, path) => {
      const [title, onchange] = [path.join("/"), () => turn(members, box.checked)];
      const box = element("input", { type: "checkbox", "aria-label": title, onchange });
      boxes.set(box, members);
      return element("label", { title }, box, element("span", {}, path.at(-1)));
    };
    const tree = (members, depth) =>
      [...Map.groupBy(members, (k) => paths[k][depth]).values()].flatMap((own) => {
        const inner = own.filter((k) => paths[k].length > depth + 1);
        const label = item(own, paths[own[0]].slice(0, depth + 1));
        return inner.length ? [label, element("div", {}, ...tree(inner, depth + 1))] : [label];
      });
    const buttons = [button("All", () => turn(all, true)), button("None", () => turn(all, false))];
    const list = { class: "tack-checks", role: "group", "aria-label": control.label };
    const node = element(
      "div",
      {},
      element("div", { class: "tack-buttons", hidden: all.length < 5 }, ...buttons),
      element("div", list, ...tree(all, 0)),
    );
    return [node, (now) => ((shown = new Set(now.value)), mark())];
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

// A box whose text is not replaced while it is typed in, nor when only a mistake was made in it.
function typedBox(label, onchange) {
  const box = element("input", { type: "text", "aria-label": label, spellcheck: "false" });
  let offered = null;
  box.maxLength = 2000;
  box.addEventListener("input", () => (box.isTyping = true));
  box.addEventListener("blur", () => (box.isTyping = false));
  box.addEventListener("change", () => ((box.isTyping = false), onchange()));
  box.offer = (text) => {
    if (!box.isTyping && (text !== offered || !box.matches(":focus"))) box.value = text;
    offered = text;
  };
  return box;
}

// A box that goes back to the number in force after a mistake, and keeps all digits that are typed.
function numberBox(label, onvalue) {
  const number = () => (box.value.trim() ? Number(box.value) : NaN);
  const box = typedBox(label, () => onvalue(number()));
  box.show = (value, width) => {
    if (!box.isTyping && number() !== value) box.value = shortNumber(value, width);
  };
  box.makeRoom = (texts = []) => {
    const length = Math.max(...[box.value, ...texts].map((text) => text.length));
    box.style.minWidth = `min(${length}ch + 12px, 100%)`;
  };
  return box;
}

// A slider that has no step of its own takes 200, and gives round values.
function slider(label, onvalue) {
  const track = element("input", { type: "range", "aria-label": label });
  let [low, step, high] = [0, 1, 1];
  const value = (place) => {
    const digits = Math.min(Math.max(2 - Math.floor(Math.log10(step)), 0), 100);
    const exact = low + step * place;
    return Math.min(Math.max(step ? Number(exact.toFixed(digits)) : low, low), high);
  };
  track.addEventListener("input", () => onvalue(value(track.valueAsNumber), true));
  track.values = () => Array.from({ length: 21 }, (_, k) => value(Math.round((k * track.max) / 20)));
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
    track.setAttribute("aria-valuetext", shortNumber(control.value, step));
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
      text.textContent = `Step ${now.value} · t = ${now.time}`;
    },
  };
}
