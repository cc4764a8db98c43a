// Making elements. Text always goes in as text, and never as markup.

function element(tag, attributes = {}, ...children) {
  const made = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) made.addEventListener(name.slice(2), value);
    else if (value !== false) made.setAttribute(name, value === true ? "" : value);
  }
  made.append(...children);
  return made;
}

const ICONS = {
  home: "M2 8l6-5.5L14 8M4 7v6.5h8V7",
  fit: "M2 6V2h4M10 2h4v4M14 10v4h-4M6 14H2v-4",
  save: "M8 2v8M4.5 7L8 10.5 11.5 7M2.5 13.5h11",
  code: "M5.5 4L1.5 8l4 4M10.5 4l4 4-4 4",
  panel: "M2 4.5h12M2 11.5h12M5.5 2.5v4M10.5 9.5v4",
  help: "M5.5 5.5a2.5 2.5 0 1 1 3.7 2.2C8.4 8.2 8 8.7 8 10M8 13v.2",
  close: "M4 4l8 8M12 4l-8 8",
  play: "M5 3l8 5-8 5z",
  pause: "M5.5 3v10M10.5 3v10",
};

function icon(name) {
  const space = "http://www.w3.org/2000/svg";
  const [svg, path] = ["svg", "path"].map((tag) => document.createElementNS(space, tag));
  svg.setAttribute("viewBox", "0 0 16 16");
  svg.setAttribute("aria-hidden", "true");
  path.setAttribute("d", ICONS[name]);
  svg.append(path);
  return svg;
}

function button(label, onclick, ...children) {
  const attributes = { type: "button", title: label, "aria-label": label, onclick };
  return element("button", attributes, ...(children.length ? children : [label]));
}

// At least six digits, and enough for a hundredth of the `width` of the value's range.
function shortNumber(value, width = 0) {
  if (value === null) return "";
  const decade = (x) => Math.floor(Math.log10(Math.abs(x)));
  const digits = value && width ? decade(value) - decade(width) + 3 : 0;
  const rounded = Number(value.toPrecision(Math.min(Math.max(digits, 6), 17)));
  const isPlain = !rounded || (decade(rounded) >= -3 && decade(rounded) < Math.max(digits, 6));
  return isPlain ? String(rounded) : rounded.toExponential();
}
