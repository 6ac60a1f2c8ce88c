// Lays out and draws links. Every name and label is a box, and no two boxes overlap.

import { h, svg } from "../dom.js";

const STEPS = 120;
const ISLANDS = 2.5; // links apart
const LONGEST_NAME = 20;
const NAME = { font: "500 13.5px Inter, system-ui, sans-serif", height: 28, padding: 24, gap: 16 };
const LABEL = { font: "11.5px Inter, system-ui, sans-serif", height: 17, padding: 8, gap: 3 };

const ruler = new OffscreenCanvas(1, 1).getContext("2d");

/** How many links lie between each two names. */
function distances(names, links) {
  const apart = names.map((a) => names.map((b) => (a === b ? 0 : Infinity)));
  for (const { subject, object } of links) {
    const [a, b] = [names.indexOf(subject), names.indexOf(object)];
    if (a !== b) apart[a][b] = apart[b][a] = 1;
  }
  for (const via of names.keys()) {
    for (const from of apart)
      from.forEach((d, to) => (from[to] = Math.min(d, from[via] + apart[via][to])));
  }
  return apart;
}

/** Stress layout: each pair is nudged towards its distance. The result lies along the x axis. */
function arrange(links) {
  const names = [...new Set(links.flatMap((link) => [link.subject, link.object]))].sort();
  const nodes = names.map((name, n) => ({ name, x: Math.cos(2.4 * n), y: Math.sin(2.4 * n) }));
  const apart = distances(names, links);
  for (let step = 0; step < STEPS; step++) {
    const heat = 30 * 0.001 ** (step / STEPS);
    for (const [i, a] of nodes.entries()) {
      for (const [j, b] of nodes.slice(0, i).entries()) {
        const [x, y] = [a.x - b.x, a.y - b.y];
        const length = Math.hypot(x, y) || 0.01;
        const isIsland = apart[i][j] === Infinity;
        const wanted = isIsland ? Math.min(Math.max(length, 1.2), ISLANDS) : apart[i][j];
        const weight = isIsland && length > ISLANDS ? 0.02 : 1 / wanted ** 2;
        const share = (Math.min(heat * weight, 1) * (wanted - length)) / (2 * length);
        [a.x, a.y, b.x, b.y] = [a.x + x * share, a.y + y * share, b.x - x * share, b.y - y * share];
      }
    }
  }
  const mean = (of) => nodes.reduce((sum, node) => sum + of(node), 0) / nodes.length;
  const varies = (p, q) => mean((n) => n[p] * n[q]) - mean((n) => n[p]) * mean((n) => n[q]);
  const angle = Math.atan2(2 * varies("x", "y"), varies("x", "x") - varies("y", "y")) / 2;
  const [cos, sin] = [Math.cos(angle), Math.sin(angle)];
  return nodes.map(({ name, x, y }) => ({ name, x: x * cos + y * sin, y: y * cos - x * sin }));
}

function spread(nodes, axis, size, margin) {
  const values = nodes.map((node) => node[axis]);
  const [least, range] = [Math.min(...values), Math.max(...values) - Math.min(...values)];
  return values.map(
    (v) => margin + (range > 0.3 ? (v - least) / range : 0.5) * (size - 2 * margin),
  );
}

/** The free place nearest to (x, y). There always is one, as the drawing may grow downwards. */
function boxAt(words, x, y, { font, height, padding, gap }, taken, width) {
  const letters = [...words];
  const text =
    letters.length > LONGEST_NAME ? `${letters.slice(0, LONGEST_NAME).join("")}…` : words;
  ruler.font = font;
  const box = { text, w: ruler.measureText(text).width + padding, h: height };
  const touches = (other) =>
    Math.abs(other.x - box.x) < (other.w + box.w) / 2 + gap &&
    Math.abs(other.y - box.y) < (other.h + box.h) / 2 + gap;
  for (let turn = 0; turn === 0 || taken.some(touches); turn++) {
    const [radius, angle] = [4 * Math.sqrt(turn), 2.4 * turn];
    box.x = Math.min(Math.max(x + radius * Math.cos(angle), box.w / 2 + 8), width - box.w / 2 - 8);
    box.y = Math.max(y + radius * Math.sin(angle), box.h / 2 + 12);
  }
  taken.push(box);
  return box;
}

/** Where a line towards `point` leaves the box. */
function edgeOf(box, point) {
  const [x, y] = [point.x - box.x, point.y - box.y];
  const share = 1 / Math.max(Math.abs(x) / (box.w / 2 + 3), Math.abs(y) / (box.h / 2 + 3), 1);
  return { x: box.x + x * share, y: box.y + y * share };
}

function pill({ x, y, w, h: height, text }) {
  const frame = { x: x - w / 2, y: y - height / 2, width: w, height, rx: height / 2 };
  return [svg("rect", frame), svg("text", { x, y }, text)];
}

export function drawing(links, focus, addressOf, caption) {
  const main = document.querySelector("main");
  const width = Math.max(
    main.clientWidth - 2 * parseFloat(getComputedStyle(main).paddingLeft),
    280,
  );
  const nodes = arrange(links);
  const isTall = width < 600;
  const height = 130 + (nodes.length * (isTall ? 17000 : 23000)) / width;
  const side = Math.max(isTall ? 50 : 70, width / 2 - 70 * nodes.length);
  const xs = spread(nodes, isTall ? "y" : "x", width, side);
  const ys = spread(nodes, isTall ? "x" : "y", height, 36);
  const taken = [];
  const boxes = new Map(
    nodes.map(({ name }, n) => [name, boxAt(name, xs[n], ys[n], NAME, taken, width)]),
  );
  const live = new Set(links.flatMap((link) => (link.holds ? [link.subject, link.object] : [])));

  const edges = links.map((link) => {
    const [a, b] = [boxes.get(link.subject), boxes.get(link.object)];
    const [from, to] = [edgeOf(a, b), edgeOf(b, a)];
    const label = boxAt(
      link.relation,
      (from.x + to.x) / 2,
      (from.y + to.y) / 2,
      LABEL,
      taken,
      width,
    );
    const [start, end] = [edgeOf(a, label), edgeOf(b, label)];
    const bend = ["x", "y"].map((axis) => 2 * label[axis] - (start[axis] + end[axis]) / 2);
    const d = `M${start.x} ${start.y}Q${bend.join(" ")} ${end.x} ${end.y}`;
    const look = `${link.is_approved ? "" : ".unapproved"}${link.holds ? "" : ".lapsed"}`;
    const line = svg(`path.edge${look}`, { d, "marker-end": "url(#arrow)" });
    return { line, label: svg("text.relation", { x: label.x, y: label.y }, label.text) };
  });
  const node = ([name, box]) =>
    svg(
      `a.node${live.has(name) ? "" : ".lapsed"}`,
      { href: addressOf(name), "aria-label": name, "aria-current": String(name === focus) },
      svg("title", {}, name),
      pill(box),
    );
  const bottom = Math.max(...taken.map((box) => box.y + box.h / 2)) + 22;
  const marker = { id: "arrow", viewBox: "0 0 8 8", refX: 7, refY: 4, orient: "auto" };
  return h(
    "figure.graph",
    {},
    svg(
      "svg",
      { viewBox: `0 0 ${width} ${bottom}`, role: "group", "aria-label": "People and things" },
      svg(
        "marker",
        { ...marker, markerWidth: 5, markerHeight: 5 },
        svg("path", { d: "M0 0L8 4L0 8z" }),
      ),
      edges.map(({ line }) => line),
      edges.map(({ label }) => label),
      [...boxes].map(node),
    ),
    h("figcaption", {}, caption),
  );
}
