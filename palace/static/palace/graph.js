// Draws the graph that the page holds as JSON. A name is only ever set as text.
const { dimensions, nodes, edges, has_direction } = JSON.parse(document.getElementById("drawing").textContent);
const canvas = document.querySelector("#graph svg");
const places = new Map(nodes.map((node) => [node.name, node.at]));
const is3d = dimensions === 3;
const view = { turn: is3d ? 0.6 : 0, tilt: is3d ? 0.4 : 0, zoom: 1, x: 0, y: 0 };
const MARGIN = 50;
const MOST_LABELLED_LINKS = 40;

const short = (text) => ([...text].length > 28 ? `${[...text].slice(0, 27).join("")}…` : text);

function set(element, attributes) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  return element;
}

function add(parent, tag, attributes = {}, text = "") {
  const element = parent.appendChild(document.createElementNS(canvas.namespaceURI, tag));
  element.textContent = text;
  return set(element, attributes);
}

// Several links between two nodes are spread along their line.
function middleOf(edge) {
  const ends = [edge.start, edge.end];
  const parallel = edges.filter((other) => ends.includes(other.start) && ends.includes(other.end));
  const share = (parallel.indexOf(edge) + 1) / (parallel.length + 1);
  const [from, to] = ends.sort().map((name) => places.get(name));
  return from.map((value, axis) => value + share * (to[axis] - value));
}

function addDiamond(edge) {
  const element = add(canvas, "a", { class: "link", href: edge.url, tabindex: -1 });
  add(element, "title", {}, [edge.start, edge.label, edge.end].join(has_direction ? " → " : " · "));
  add(element, "path", { d: "M-5 0 0-5 5 0 0 5Z" });
  if (edges.length <= MOST_LABELLED_LINKS) add(element, "text", { y: 16 }, short(edge.label));
  return { element, at: middleOf(edge) };
}

function addDot(node) {
  const url = new URL(location);
  url.searchParams.set("start", node.name);
  const element = add(canvas, "a", { class: node.is_start ? "dot start" : "dot", href: url, tabindex: -1 });
  const radius = node.is_hub ? 9 : 5.5;
  add(element, "title", {}, node.name);
  add(element, "circle", { r: radius });
  add(element, "text", { y: -radius - 5 }, short(node.name));
  return { element, at: node.at };
}

const lines = edges.map(() => add(canvas, "line", has_direction ? { "marker-end": "url(#arrow)" } : {}));
const marks = [...edges.map(addDiamond), ...nodes.map(addDot)];

// Returns a point's place on the canvas, and its size, which grows as it comes nearer.
function project([x, y, z = 0]) {
  const rotate = (a, b, angle) => [a * Math.cos(angle) + b * Math.sin(angle), b * Math.cos(angle) - a * Math.sin(angle)];
  [x, z] = rotate(x, z, view.turn);
  [y, z] = rotate(y, z, view.tilt);
  const size = 4 / (4 - z);
  const reach = (length) => (length / 2 - MARGIN) * view.zoom * size * (is3d ? 0.75 : 1);
  const { width, height } = canvas.getBoundingClientRect();
  return [width / 2 + view.x + x * reach(width), height / 2 + view.y + y * reach(height), size];
}

function draw() {
  const ends = edges.map((edge) => [edge.start, edge.end].map((name) => project(places.get(name))));
  const points = marks.map(({ at }) => project(at));
  ends.forEach(([[x1, y1], [x2, y2]], number) => set(lines[number], { x1, y1, x2, y2 }));
  points.forEach(([x, y, size], number) => set(marks[number].element, { transform: `translate(${x} ${y}) scale(${size})` }));
}

// Dragging moves a flat graph, and turns one in 3D. The wheel zooms in on the pointer.
canvas.addEventListener("pointermove", ({ buttons, movementX, movementY }) => {
  if (!buttons) return;
  if (is3d) [view.turn, view.tilt] = [view.turn + movementX / 200, view.tilt + movementY / 200];
  else [view.x, view.y] = [view.x + movementX, view.y + movementY];
  draw();
});
canvas.addEventListener("wheel", (event) => {
  event.preventDefault();
  const factor = Math.exp(-event.deltaY / 600);
  const { left, top, width, height } = canvas.getBoundingClientRect();
  const [x, y] = [event.clientX - left - width / 2, event.clientY - top - height / 2];
  Object.assign(view, { zoom: view.zoom * factor, x: x + (view.x - x) * factor, y: y + (view.y - y) * factor });
  draw();
});
canvas.addEventListener("dblclick", () => {
  Object.assign(view, { zoom: 1, x: 0, y: 0 });
  draw();
});
new ResizeObserver(draw).observe(canvas.parentElement);
