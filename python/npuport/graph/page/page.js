"use strict";

const data = JSON.parse(document.getElementById("data").textContent);
const [canvas, search, results, details, legend] =
  ["canvas", "search", "results", "details", "legend"].map((id) => document.getElementById(id));
const MARKS = ["refused", "cpu-fallback", "fusable", "unknown", "supported"]; // Worst first.
const PADDING = 12;
const MAX_RESULTS = 200;
const boxes = [];
let selected = null;

/** Strings among the children become text, never markup. */
function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

/** Gives each box its parent, and each module the worst mark that it holds. */
function adopt(module) {
  for (const box of module.boxes) {
    box.parent = module;
    boxes.push(box);
    if (box.boxes) adopt(box);
  }
  module.support = MARKS.find((mark) => module.boxes.some((box) => box.support === mark));
}

/**
 * Graphviz placed the boxes closed. This stretches one axis of that layout until each open box has
 * room, which moves the others apart and keeps their order.
 */
function stretch(spans) {
  const growths = [];
  const map = (x) => growths.reduce(
    (sum, { start, length, extra }) => sum + extra * Math.min(Math.max((x - start) / length, 0), 1), x);
  for (const { centre, length, needed } of spans) {
    const start = centre - length / 2;
    const extra = needed - (map(start + length) - map(start));
    if (extra > 0) growths.push({ start, length, extra });
  }
  return map;
}

/** Draws a module's boxes and links into `host`, and gives the size that they take. */
function drawContents(module, host, left, top) {
  const drawn = module.boxes.map(drawBox);
  const axis = (index, closed, size) => stretch(module.boxes.flatMap((box, i) => box.open
    ? [{ centre: module.centres[i][index], length: closed(box), needed: drawn[i][size] }] : []));
  const mapX = axis(0, (box) => box.width, "width");
  const mapY = axis(1, () => data.boxHeight, "height");
  const middle = (map, centre, length) => (map(centre - length / 2) + map(centre + length / 2)) / 2;

  drawn.forEach((box, i) => {
    box.x = left + middle(mapX, module.centres[i][0], module.boxes[i].width);
    box.y = top + middle(mapY, module.centres[i][1], data.boxHeight);
    box.node.style.cssText = `left:${box.x - box.width / 2}px; top:${box.y - box.height / 2}px;` +
      `width:${box.width}px; height:${box.height}px`;
  });

  const routes = module.links.map(([from, to], i) => {
    const [source, target] = [drawn[from], drawn[to]];
    const down = target.y > source.y ? 1 : -1;
    const points = [
      [source.x, source.y + down * source.height / 2],
      ...module.bends[i].map(([x, y]) => [left + mapX(x), top + mapY(y)]),
      [target.x, target.y - down * target.height / 2],
    ];
    const curves = points.slice(1).map(([x, y], j) => {
      const half = (points[j][1] + y) / 2;
      return `C${points[j][0]},${half} ${x},${half} ${x},${y}`;
    });
    return `M${points[0]}${curves.join("")}m-3,${-5 * down}l3,${5 * down}l3,${-5 * down}`;
  });
  const [svg, path] =
    ["svg", "path"].map((tag) => document.createElementNS("http://www.w3.org/2000/svg", tag));
  path.setAttribute("d", routes.join(""));
  svg.append(path);
  host.append(svg, ...drawn.map((box) => box.node));
  return { width: mapX(module.size[0]), height: mapY(module.size[1]) };
}

function drawBox(box) {
  const flags = { module: box.boxes, open: box.open, boundary: box.boundary, selected: box === selected };
  const classes = ["box", box.support ?? "", ...Object.keys(flags).filter((name) => flags[name])];
  const onclick = () => (box.boxes ? toggle(box) : select(box));
  const button = element("button", { title: box.label, onclick }, box.label);
  box.node = element("div", { className: classes.join(" ") }, button);
  if (!box.open) return { node: box.node, width: box.width, height: data.boxHeight };

  const { width, height } = drawContents(box, box.node, PADDING, data.boxHeight);
  return {
    node: box.node,
    width: Math.max(width + 2 * PADDING, box.width),
    height: height + data.boxHeight + PADDING,
  };
}

function draw(focus) {
  canvas.replaceChildren();
  const { width, height } = drawContents(data.root, canvas, 0, 0);
  canvas.style.cssText = `width:${width}px; height:${height}px`;
  focus?.node.firstChild.focus();
}

function toggle(module) {
  module.open = !module.open;
  draw(module);
}

function select(box) {
  selected = box;
  for (let module = box.parent; module; module = module.parent) module.open = true;
  draw(box);
  details.replaceChildren(element("h2", {}, box.name ?? box.label), box.path);
  if (box.boxes) return;

  const source = element("div", { id: "source" });
  const showSource = ({ filename, lineno, first, lines }) => source.replaceChildren(
    element("p", {}, `${filename}:${lineno}`),
    element("pre", {}, ...lines.map((text, i) =>
      element(first + i === lineno ? "mark" : "span", {}, `${String(first + i).padStart(4)}  ${text}`))));
  details.append(
    box.support ? element("p", {}, element("b", {}, data.words[box.support]), box.note ? `: ${box.note}` : "") : "",
    element("table", {}, ...box.details.map((row) =>
      element("tr", {}, ...row.map((cell) => element("td", {}, cell))))),
    ...box.stack.map((index) => data.frames[index]).map((frame) =>
      element("button", { className: "link", onclick: () => showSource(frame) },
        `${frame.filename.split("/").pop()}:${frame.lineno} ${frame.function}`)),
    source);
  if (box.source !== null) showSource(data.frames[box.source]);
}

function list(found) {
  results.replaceChildren(
    element("p", {}, `${found.length} ${data.words.found}`),
    ...found.slice(0, MAX_RESULTS).map((box) =>
      element("button", { className: "link", onclick: () => select(box) }, `${box.label}  ${box.path}`)));
}

search.oninput = () => {
  const words = search.value.toLowerCase().split(/\s+/).filter(Boolean);
  if (!words.length) return results.replaceChildren();
  list(boxes.filter((box) => {
    const text = [box.label, box.name, box.path, data.frames[box.source]?.filename].join(" ").toLowerCase();
    return words.every((word) => text.includes(word));
  }));
};

for (const [id, open] of [["expand", true], ["collapse", false]]) {
  document.getElementById(id).onclick = () => {
    for (const box of boxes) box.open = open && Boolean(box.boxes);
    draw();
  };
}

adopt(data.root);
if (data.chip) legend.append(`On ${data.chip}:`);
for (const mark of MARKS) {
  const marked = boxes.filter((box) => !box.boxes && box.support === mark);
  if (!marked.length) continue;
  legend.append(element("button", { className: mark, onclick: () => list(marked) }, `${marked.length} ${data.words[mark]}`));
}
draw();
