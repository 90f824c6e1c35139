// The filters, and the figures that follow them. Text reaches the page as text nodes only, never as markup.
"use strict";

const data = JSON.parse(document.getElementById("data").textContent);
const byId = (id) => document.getElementById(id);
const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const number = (value) => value.toLocaleString("en-US");
const specsOf = (node) => JSON.parse(node.dataset.specs);
const REQUESTS = ["null", "write", "add", ""];

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}
const html = (tag, attributes = {}, ...children) => fill(document.createElement(tag), attributes, children);
const svg = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
const remark = (text) => html("p", { class: "faint" }, text);

// Filters

const inTarget = (place) => ["", String(place)].includes(byId("target").value);

function isFound(names) {
  const text = names.join(" ").toLowerCase();
  return byId("find").value.toLowerCase().split(/\s+/).every((word) => text.includes(word));
}

// Each key's judged and failing cases, summed over the chosen targets.
function totals(split) {
  const vectors = split.counts.filter((_, place) => inTarget(place)).map((vector) => data.vectors[vector]);
  const sum = (index) => vectors.reduce((total, vector) => total + vector[index], 0);
  return split.keys.map((key, index) => ({ key, judged: sum(2 * index), failing: sum(2 * index + 1) }));
}

function applyFilters() {
  const [symptom, harm] = [byId("symptom").value, byId("harm").value];
  const defects = all(".defect");
  for (const defect of defects) {
    defect.hidden = !(
      isFound([defect.dataset.op, defect.dataset.id, ...specsOf(defect)]) &&
      (!harm || defect.dataset.harm === harm) &&
      JSON.parse(defect.dataset.targets).some(inTarget) &&
      (!symptom || JSON.parse(defect.dataset.symptoms).includes(symptom))
    );
  }
  const shown = defects.filter((defect) => !defect.hidden);
  byId("defects-shown").textContent = defects.length > 1 ? `${shown.length} of ${defects.length}` : "";

  const withDefect = new Set(shown.flatMap(specsOf));
  const isWanted = (specs, fails) =>
    (fails || !byId("only-failing").checked) &&
    (!(symptom || harm) || (fails && specs.some((spec) => withDefect.has(spec))));
  for (const row of all("#matrix tr")) {
    const cells = [...row.cells].slice(1);
    cells.forEach((cell, place) => (cell.hidden = !inTarget(place)));
    if (!row.dataset.specs) continue;
    const fails = cells.some((cell) => !cell.hidden && cell.classList.contains("bad"));
    row.hidden = !(isFound([row.dataset.op, ...specsOf(row)]) && isWanted(specsOf(row), fails));
  }

  const fails = (spec) => spec.failing.some((cases, place) => cases && inTarget(place));
  const specs = data.specs.filter((spec) => isFound([spec.name, ...spec.ops]) && isWanted([spec.name], fails(spec)));
  specs.sort((one, other) => fails(other) - fails(one));
  const menu = byId("spec-name");
  const chosen = menu.value;
  menu.replaceChildren(...specs.map((spec) => new Option((fails(spec) ? "✗ " : "") + spec.name, spec.name)));
  if (specs.some((spec) => spec.name === chosen)) menu.value = chosen;
  drawSpec();
  drawPlot(specs);
}

// One spec

function showSpec(names) {
  const offered = new Set([...byId("spec-name").options].map((option) => option.value));
  byId("spec-name").value = names.find((name) => offered.has(name));
  drawSpec();
  byId("spec").scrollIntoView({ block: "nearest" });
}

function drawSpec() {
  const spec = data.specs.find((spec) => spec.name === byId("spec-name").value);
  for (const row of all("#matrix tbody tr")) row.classList.toggle("chosen", specsOf(row).includes(spec?.name));
  const none = (text) => [remark(spec ? text : "No spec fits the filters.")];
  byId("heat").replaceChildren(...(spec?.requests ? heatMap(spec.requests) : none("Its cases take no gradient.")));
  byId("axes").replaceChildren(...(spec?.axes.length ? spec.axes.map(axisBars) : none("It has one point.")));
}

// The first inputs run down the side, and the others along the top.
function heatMap(requests) {
  const cells = new Map(totals(requests).map((cell) => [cell.key.join(), cell]));
  const inputs = requests.inputs.slice(0, requests.keys[0].length);
  const down = Math.floor(inputs.length / 2);
  const rank = (key) => key.map((request) => REQUESTS.indexOf(request)).join("");
  const distinct = (from, to) => {
    const parts = new Map(requests.keys.map((key) => [rank(key.slice(from, to)), key.slice(from, to)]));
    return [...parts.keys()].sort().map((key) => parts.get(key));
  };
  const [rows, columns] = [distinct(0, down), distinct(down)];
  const word = (request) => request || "absent";

  const headings = inputs.slice(down).map((input, level) => {
    const row = html("tr", {}, html("th", { class: "input side" }, input));
    let last = null;
    for (const column of columns) {
      const group = rank(column.slice(0, level + 1));
      if (group === last) row.lastChild.colSpan += 1;
      else row.append(html("th", { scope: "col" }, word(column[level])));
      last = group;
    }
    return row;
  });
  const body = rows.map((row) => {
    const label = row.flatMap((request, index) => [html("b", {}, inputs[index]), ` ${word(request)} `]);
    const own = columns.map((column) => heatCell(cells.get([...row, ...column].join()), inputs));
    return html("tr", {}, html("th", { scope: "row" }, ...label), ...own);
  });
  const others = requests.inputs.slice(inputs.length).join(", ");
  return [html("table", {}, ...headings, ...body), ...(others ? [remark(`Summed over ${others}.`)] : [])];
}

function heatCell(cell, inputs) {
  if (!cell) return html("td");
  const title = cell.key.map((request, index) => `${inputs[index]}: ${request || "absent"}`).join(", ");
  if (!cell.judged) return html("td", { title: `${title}: none judged` }, "–");
  if (!cell.failing) return html("td", { title }, "✓", html("small", {}, number(cell.judged)));
  const share = cell.failing / cell.judged;
  // Text is hard to read on the middle shades, so they are left out.
  const [kind, shade] = share > 0.5 ? ["bad mostly", 70 + 30 * share] : ["bad", 70 * share];
  const count = html("small", {}, `of ${number(cell.judged)}`);
  return html("td", { title, class: kind, style: `--share: ${shade}%` }, `✗ ${number(cell.failing)}`, count);
}

function axisBars(axis) {
  const part = axis.values > axis.keys.length ? ` (the worst ${axis.keys.length} of ${number(axis.values)})` : "";
  const bars = totals(axis).flatMap(({ key, judged, failing }) => [
    html("span", {}, key),
    html("div", { class: "track" }, html("div", { style: `width: ${judged ? (100 * failing) / judged : 0}%` })),
    html("span", { class: failing ? "number" : "number faint" }, `${number(failing)} / ${number(judged)}`),
  ]);
  return html("div", { class: "axis" }, html("b", {}, axis.name + part), ...bars);
}

// Error over bound: a histogram in half decades, with both scales logarithmic.

function drawPlot(specs) {
  const [lowest, highest] = data.bins;
  const bins = Array.from({ length: highest - lowest + 1 }, () => ({ passing: 0, failing: 0 }));
  let nearest = { ratio: -1 };
  for (const spec of specs) {
    for (const { key, judged, failing } of totals(spec.errors)) {
      bins[key - lowest].passing += judged - failing;
      bins[key - lowest].failing += failing;
    }
    const ratio = Math.max(...spec.nearest.filter((_, place) => inTarget(place)));
    if (ratio > nearest.ratio) nearest = { ratio, name: spec.name };
  }
  const tallest = Math.max(...bins.flatMap((bin) => [bin.passing, bin.failing]));
  if (!tallest) {
    byId("plot").replaceChildren(remark("No case that fits the filters was compared."));
    byId("plot-note").textContent = "";
    return;
  }

  const [left, right, top, bottom] = [70, 1190, 34, 170];
  const width = (right - left) / bins.length;
  const decades = Math.max(1, Math.ceil(Math.log10(tallest)));
  const x = (bin) => left + (bin - lowest) * width;
  const y = (cases) => bottom - ((Math.log10(cases) + 0.3) / (decades + 0.3)) * (bottom - top);
  const text = (at, height, anchor, words, kind = "") =>
    svg("text", { x: at, y: height, "text-anchor": anchor, class: kind }, words);
  const hatch = { id: "hatch", width: 6, height: 6, patternUnits: "userSpaceOnUse", patternTransform: "rotate(45)" };
  const parts = [svg("pattern", hatch, svg("line", { x1: 0, y1: 0, x2: 0, y2: 6 }))];
  for (let decade = 0; decade <= decades; decade++) {
    const height = y(10 ** decade);
    parts.push(svg("line", { class: "grid", x1: left, x2: right, y1: height, y2: height }));
    parts.push(text(left - 6, height + 4, "end", number(10 ** decade)));
  }
  bins.forEach((bin, index) => {
    const start = x(lowest + index);
    for (const [kind, cases] of Object.entries(bin).filter(([, cases]) => cases)) {
      const box = { class: kind, x: start + 2, width: width - 4, y: y(cases), height: bottom - y(cases) };
      parts.push(svg("rect", box, svg("title", {}, `${number(cases)} ${kind}`)));
      const short = cases.toLocaleString("en-US", { notation: cases < 1e5 ? "standard" : "compact" });
      parts.push(text(start + width / 2, y(cases) - 4, "middle", short));
    }
    const exponent = (lowest + index) / 2;
    if (Number.isInteger(exponent)) parts.push(text(start, bottom + 16, "middle", exponent ? `1e${exponent}` : "1"));
  });
  parts.push(
    text(left, bottom + 16, "middle", "0"),
    text(right, bottom + 16, "middle", "∞"),
    text(left - 6, 12, "end", "cases"),
    svg("line", { class: "bound", x1: x(0), x2: x(0), y1: 0, y2: bottom + 4 }),
    text(x(0) - 8, 12, "end", "← within the bound", "label"),
    text(x(0) + 8, 12, "start", "beyond it →", "label"),
    text((left + right) / 2, bottom + 34, "middle", "each case's worst error, divided by what is allowed"),
  );
  const label = "A histogram of the cases' errors over their bounds";
  byId("plot").replaceChildren(svg("svg", { viewBox: "0 0 1200 210", role: "img", "aria-label": label }, ...parts));
  const closest = nearest.ratio > 0 ? `The closest pass is at ${nearest.ratio} of its bound, in ${nearest.name}. ` : "";
  byId("plot-note").textContent = `${closest}Errors, crashes and timeouts compare nothing, and are not shown.`;
}

// Buttons

function toggleScript(button) {
  const shown = button.closest(".defect").querySelector(".script").classList.toggle("shown");
  button.setAttribute("aria-expanded", shown);
  button.textContent = shown ? "Hide the script" : "Show the script";
}

function saveScript(button) {
  const text = button.closest(".defect").querySelector(".script").textContent;
  html("a", { download: button.dataset.name, href: URL.createObjectURL(new Blob([text])) }).click();
}

document.body.classList.add("scripted");
document.querySelector("nav").addEventListener("input", applyFilters);
byId("spec-name").addEventListener("input", drawSpec);
document.addEventListener("click", ({ target }) => {
  if (target.matches(".show-script")) toggleScript(target);
  else if (target.matches(".save-script")) saveScript(target);
  else if (target.matches(".show-spec, #matrix button")) showSpec(specsOf(target.closest("[data-specs]")));
});
applyFilters();
