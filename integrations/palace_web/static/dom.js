// Every element is made here. A string child becomes a text node, so no text is ever markup.

const SVG = "http://www.w3.org/2000/svg";

function fill(element, classes, attributes, children) {
  if (classes.length) element.setAttribute("class", classes.join(" "));
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name.slice(2), value);
    else if (name === "style") Object.assign(element.style, value);
    else if (value === true) element.setAttribute(name, "");
    else if (value !== false && value != null) element.setAttribute(name, value);
  }
  return put(element, children);
}

/** Replace an element's children. Lists are flattened, and what is empty is left out. */
export function put(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter(Boolean));
  return element;
}

/** `h("a.chip", { href, onclick }, "text")` */
export function h(selector, attributes = {}, ...children) {
  const [tag, ...classes] = selector.split(".");
  return fill(document.createElement(tag), classes, attributes, children);
}

export function svg(selector, attributes = {}, ...children) {
  const [tag, ...classes] = selector.split(".");
  return fill(document.createElementNS(SVG, tag), classes, attributes, children);
}

const ICONS = {
  profile: "M12 4a4 4 0 1 0 0 8 4 4 0 0 0 0-8zM4.5 20.5a7.5 6 0 0 1 15 0",
  activity: "M13 3L5 13.5h6L10.5 21 19 10h-6.5z",
  conversations: "M4 5h16v11h-9l-4.5 4v-4H4zM8 9h8M8 12h5",
  sources: "M6 3h8l5 5v13H6zM14 3v5h5M9.5 13h6M9.5 17h6",
  search: "M11 4a7 7 0 1 0 0 14 7 7 0 0 0 0-14zM16 16l5 5",
  browse: "M5 21V11a7 7 0 0 1 14 0v10zM10 21v-7a2 2 0 0 1 4 0v7M3 21h18",
  decisions: "M12 3v18M12 5h6l3 3-3 3h-6M12 12H6l-3 3 3 3h6",
  graph:
    "M6 4a2.5 2.5 0 1 0 0 5 2.5 2.5 0 0 0 0-5zM18 7a2.5 2.5 0 1 0 0 5 2.5 2.5 0 0 0 0-5z" +
    "M10 16a2.5 2.5 0 1 0 0 5 2.5 2.5 0 0 0 0-5zM8.5 7l7 2M7 9l2.3 7M16.3 11.5l-4.6 5",
  wake: "M3 18h18M7 18a5 5 0 0 1 10 0M12 6v3M4.5 10.5l2 2M19.5 10.5l-2 2M8 21h8",
  review: "M3 13l3-8h12l3 8v6H3zM3 13h5l1.5 3h5l1.5-3h5",
  charts: "M4 4v16h17M9 16v-4M13.5 16V8M18 16v-6",
  status: "M3 12h4l3-7 4 14 3-7h4",
  plus: "M12 5v14M5 12h14",
  theme: "M20 14A8 8 0 0 1 10 4a8 8 0 1 0 10 10z",
  keys: "M3 6h18v12H3zM7 10h.01M12 10h.01M17 10h.01M8 14h8",
  close: "M6 6l12 12M18 6L6 18",
  done: "M5 13l4.5 4.5L19 7",
  alert: "M12 4l9 16H3zM12 10v4M12 17h.01",
};

export function icon(name) {
  const attributes = { viewBox: "0 0 24 24", "aria-hidden": "true" };
  return svg("svg.icon", attributes, svg("path", { d: ICONS[name] }));
}
