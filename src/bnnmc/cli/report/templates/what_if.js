// The what-if panel. what_if.py and what_if_targets.py describe the data. Users' text only ever
// enters the page as text nodes.
"use strict";

const BINS = 60, HALVINGS = 48, MOST_CLASSES = 12;
const UNDRAWN = 0.005; // the most that a chart leaves off at each end
const ACTIVATIONS = {
  tanh: Math.tanh,
  logistic: (x) => 1 / (1 + Math.exp(-x)),
  relu: (x) => Math.max(x, 0),
};

const sum = (items, term) => items.reduce((total, item, k) => total + term(item, k), 0);
const unpack = (text) =>
  new Float32Array(Uint8Array.from(atob(text), (c) => c.charCodeAt(0)).buffer);

const data = JSON.parse(document.currentScript.previousElementSibling.textContent);
for (const matrix of [...data.layers, data.linear]) matrix.weights = unpack(matrix.weights);
for (const control of data.controls) control.inputs = unpack(control.inputs);
if (data.effects) data.effects.values = unpack(data.effects.values);

// From the controls to a distribution.

function interpolate(xs, ys, x) {
  let low = 0, high = xs.length - 1;
  if (x <= xs[low]) return ys[low];
  if (x >= xs[high]) return ys[high];
  while (high - low > 1) {
    const middle = (low + high) >> 1;
    if (xs[middle] <= x) low = middle;
    else high = middle;
  }
  return ys[low] + ((x - xs[low]) / (xs[high] - xs[low])) * (ys[high] - ys[low]);
}

function softmax(logits) {
  const largest = Math.max(...logits), odds = logits.map((x) => Math.exp(x - largest));
  const total = sum(odds, (x) => x);
  return odds.map((x) => x / total);
}

// A row beyond the last of `values` holds biases.
function times(values, { rows, columns, weights }, draw) {
  const result = Array(columns).fill(0);
  for (let i = 0; i < rows; i++) {
    const first = (draw * rows + i) * columns, value = values[i] ?? 1;
    for (let j = 0; j < columns; j++) result[j] += value * weights[first + j];
  }
  return result;
}

function outputsOf(draw, stops) {
  const inputs = Array(data.linear.rows);
  data.controls.forEach(({ labels, lines, inputs: table }, c) => {
    // A table has a slice for each draw, or one for all.
    const first = ((draw * labels.length + stops[c]) * lines.length) % table.length;
    lines.forEach((line, k) => (inputs[line] = table[first + k]));
  });
  let values = inputs;
  data.layers.forEach((layer, depth) => {
    values = times(depth ? values.map(ACTIVATIONS[data.activation]) : values, layer, draw);
  });
  const direct = times(inputs, data.linear, draw);
  const effects = data.effects ? effectsOf(draw, stops) : [];
  return values.map((value, k) => value + (direct[k] ?? 0) + (effects[k] ?? 0));
}

function effectsOf(draw, stops) {
  const { controls, width, values } = data.effects;
  const place = controls.reduce((at, c) => at * data.controls[c].labels.length + stops[c], draw);
  return values.subarray(place * width, (place + 1) * width);
}

function chancesOf(outputs, draw) {
  if (!data.cutpoints) return softmax(outputs.length > 1 ? outputs : [0, ...outputs]);
  const [location, logScale] = outputs, edges = [-Infinity, ...data.cutpoints[draw], Infinity];
  const below = edges.map((edge) => ACTIVATIONS.logistic((edge - location) * Math.exp(-logScale)));
  return data.ranks.map((rank) => below[rank + 1] - below[rank]);
}

function mixtureOf(target, outputs) {
  const draws = outputs.map((own, draw) => {
    const found = target.bases[draw].map((bases, p) =>
      bases.map((base, q) => base + sum(target.slopes[p][q], (slope, k) => slope * own[k])));
    const weights = softmax(found.map((each) => each[2]));
    return found.map(([mean, logSd], p) => {
      const sd = Math.hypot(Math.min(Math.exp(logSd), target.ceiling), target.floors[p]);
      return { mean, sd, weight: weights[p] / data.draws };
    });
  });
  return target.tails ? withTails(draws, target.tails) : draws.flat();
}

// As families/tails.py, but centred on the latent mean.
function withTails(draws, tails) {
  const components = draws.flat(), mean = sum(components, (p) => p.weight * p.mean);
  const total = sum(components, (p) => p.weight * (p.sd ** 2 + (p.mean - mean) ** 2));
  const between = data.draws * sum(draws, (own) => sum(own, (p) => p.weight * (p.mean - mean)) ** 2);
  const share = Math.max(tails.least, tails.share * ((2 * between) / total - 1));
  const sd = Math.sqrt(total), widest = Math.max(tails.widest, tails.components[0][0] * sd);
  const wide = tails.components.map(([factor, w]) => [Math.min(factor * sd, widest), w]);
  const rest = 1 - sum(wide, ([, w]) => w);
  const central = [Math.sqrt((total - sum(wide, ([own, w]) => w * own ** 2)) / rest), rest];
  return [
    ...components.map((p) => ({ ...p, weight: p.weight * (1 - share) })),
    ...[central, ...wide].map(([own, w]) => ({ mean, sd: own, weight: w * share })),
  ];
}

const stepsTo = ({ origin, step, ratio }, y) =>
  ratio ? Math.log(y / step) / Math.log(ratio) : (y - origin) / step;
const afterSteps = ({ origin, step, ratio }, steps) =>
  ratio ? step * ratio ** steps : origin + step * steps;

function distributionOf(target, outputs) {
  const { latent, values, standard } = target;
  const components = mixtureOf(target, outputs);
  const lower = target.lower ?? -Infinity, upper = target.upper ?? Infinity;
  const below = (z) => sum(components, (p) => p.weight * interpolate(...standard, (z - p.mean) / p.sd));
  return {
    // With steps, y must be halfway between two. A point mass on a bound counts as inside it.
    cdf: (y) => (y <= lower ? 0 : y >= upper ? 1 : below(interpolate(values, latent, y))),
    quantile(level) {
      let low = latent[0], high = latent.at(-1);
      for (let k = 0; k < HALVINGS; k++) {
        if (below((low + high) / 2) < level) low = (low + high) / 2;
        else high = (low + high) / 2;
      }
      const y = interpolate(latent, values, low);
      const nearest = target.step ? afterSteps(target, Math.round(stepsTo(target, y))) : y;
      return Math.min(Math.max(nearest, lower), upper);
    },
  };
}

// Drawing.

function make(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

const percent = (chance) => `${(100 * chance).toFixed(1)}%`;

// Rounds to the precision of three significant digits of `width`.
function written(value, width) {
  const digits = width && value ? 3 + Math.ceil(Math.log10(Math.abs(value) / width)) : 12;
  return String(Number(value.toPrecision(Math.min(Math.max(digits, 3), 15))));
}

function binEdges(target, distribution) {
  const { range, step } = target;
  const low = Math.min(range[0], distribution.quantile(UNDRAWN));
  const high = Math.max(range[1], distribution.quantile(1 - UNDRAWN));
  if (!step) {
    return Array.from({ length: BINS + 1 }, (_, k) => (k < BINS ? low + ((high - low) * k) / BINS : high));
  }
  const [first, last] = [low, high].map((y) => Math.round(stepsTo(target, y)));
  const count = last - first + 1, each = Math.ceil(count / BINS);
  return Array.from({ length: Math.ceil(count / each) + 1 }, (_, k) =>
    afterSteps(target, first + k * each - 0.5));
}

function showNumber(target, outputs) {
  const distribution = distributionOf(target, outputs), tail = (1 - data.level) / 2;
  const [median, low, high] = [0.5, tail, 1 - tail].map(distribution.quantile);
  const figure = (value) => make("strong", {}, written(value, target.step ? 0 : high - low));
  const edges = binEdges(target, distribution), cdf = edges.map(distribution.cdf);
  const chances = cdf.slice(1).map((value, k) => value - cdf[k]), tallest = Math.max(...chances);
  const span = target.step ? 0 : edges.at(-1) - edges[0];
  const inset = (y, steps) => (span ? y : afterSteps(target, Math.round(stepsTo(target, y) + steps)));
  const bars = chances.map((chance, k) => {
    const ends = new Set([inset(edges[k], 0.5), inset(edges[k + 1], -0.5)].map((y) => written(y, span / BINS)));
    const bar = make("span", { title: `${[...ends].join(" to ")}: ${percent(chance)}` });
    bar.classList.toggle("inside", edges[k + 1] >= low && edges[k] <= high);
    bar.style.height = percent(chance / tallest);
    return bar;
  });
  const ends = [inset(edges[0], 0.5), inset(edges.at(-1), -0.5)].map((y) => make("span", {}, written(y, span)));
  const level = written(100 * data.level, 0);
  return make("div", {},
    make("h3", {}, target.name),
    make("p", {}, "Median ", figure(median), `; ${level}% interval `, figure(low), " to ", figure(high)),
    make("div", { className: "bars" }, ...bars),
    make("div", { className: "ends aside" }, ...ends));
}

function showClasses(outputs) {
  const draws = outputs.map(chancesOf);
  const found = data.classes.map((name, k) => ({ name, chance: sum(draws, (p) => p[k]) / data.draws }));
  if (found.length > MOST_CLASSES) found.sort((a, b) => b.chance - a.chance).length = MOST_CLASSES;
  const rows = found.map(({ name, chance }) =>
    make("label", {}, make("span", {}, name), make("strong", {}, percent(chance)),
      make("meter", { value: chance })));
  return make("div", {}, make("h3", {}, data.name), ...rows);
}

function field({ labels, start, menu }) {
  if (!menu) return make("input", { type: "range", min: 0, max: labels.length - 1, value: start });
  const options = labels.map((text, k) => make("option", { value: k, selected: k === start }, text));
  return make("select", {}, ...options);
}

const fields = data.controls.map(field), readings = fields.map(() => make("output", {}));
const labels = data.controls.flatMap(({ name, shown }, c) =>
  shown ? [make("label", {}, make("span", {}, name), fields[c], readings[c])] : []);
const form = make("div", { className: "controls" }, ...labels);
const results = make("div", { className: "results" });

function redraw() {
  const stops = fields.map((each) => Number(each.value));
  data.controls.forEach(({ labels, menu }, c) => {
    if (!menu) readings[c].textContent = fields[c].ariaValueText = labels[stops[c]];
  });
  const outputs = Array.from({ length: data.draws }, (_, draw) => outputsOf(draw, stops));
  const shown = data.targets?.map((target) => showNumber(target, outputs));
  results.replaceChildren(...(shown ?? [showClasses(outputs)]));
}

form.addEventListener("input", redraw);
document.querySelector(".what-if").append(form, results);
redraw();
