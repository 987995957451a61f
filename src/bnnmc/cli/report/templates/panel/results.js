// The results: a card for each target with its histogram and spec, or the classes' probabilities.

const BINS = 60, MOST_CLASSES = 12;
const UNDRAWN = 0.005; // the most that a chart leaves off at each end

// The draws cannot show that anything is certain.
const chanceInWords = (chance) => (chance < 0.0005 ? "<0.1%" : chance > 0.9995 ? ">99.9%" : percent(chance));

function binEdges({ target, quantile }) {
  const low = Math.min(target.range[0], quantile(UNDRAWN));
  const high = Math.max(target.range[1], quantile(1 - UNDRAWN));
  if (!target.step) return tabulate(BINS + 1, (k) => (k < BINS ? low + ((high - low) * k) / BINS : high));
  const [first, last] = [low, high].map((y) => Math.round(stepsTo(target, y)));
  const count = last - first + 1, each = Math.ceil(count / BINS);
  return tabulate(Math.ceil(count / each) + 1, (k) => afterSteps(target, first + k * each - 0.5));
}

// The bars between `low` and `high` stand out, and a line marks each of a spec's `limits`.
function histogram(marginal, low, high, limits) {
  const { target } = marginal, edges = binEdges(marginal);
  // A point mass on the lower bound belongs to the first bar.
  const cdf = edges.map((y) => (y <= (target.lower ?? -Infinity) ? 0 : marginal.cdf(y)));
  const chances = cdf.slice(1).map((value, k) => value - cdf[k]), tallest = Math.max(...chances);
  const span = target.step ? 0 : edges.at(-1) - edges[0];
  const inset = (y, steps) => (target.step ? afterSteps(target, Math.round(stepsTo(target, y) + steps)) : y);
  const bars = chances.map((chance, k) => {
    const ends = new Set([inset(edges[k], 0.5), inset(edges[k + 1], -0.5)].map((y) => written(y, span / BINS)));
    const bar = make("span", { title: `${[...ends].join(" to ")}: ${percent(chance)}` });
    bar.classList.toggle("inside", edges[k + 1] >= low && edges[k] <= high);
    bar.style.height = percent(chance / tallest);
    return bar;
  });
  const places = edges.map((_, k) => k / bars.length);
  const lines = limits.filter((y) => edges[0] <= y && y <= edges.at(-1)).map((y) => {
    const line = make("i", {});
    line.style.left = percent(interpolate(edges, places, target.step ? stepEdge(target, y) : y));
    return line;
  });
  const ends = [inset(edges[0], 0.5), inset(edges.at(-1), -0.5)].map((y) => make("span", {}, written(y, span)));
  return [
    make("div", { className: "bars", role: "img", ariaLabel: `Histogram of ${target.name}` }, ...bars, ...lines),
    make("div", { className: "ends aside" }, ...ends),
  ];
}

function summary({ target, quantile }) {
  const tail = (1 - data.level) / 2, [median, low, high] = [0.5, tail, 1 - tail].map(quantile);
  const figure = (value) => make("strong", {}, written(value, target.step ? 0 : high - low));
  const level = `; ${written(100 * data.level, 0)}% interval `;
  return { low, high, words: ["Median ", figure(median), level, figure(low), " to ", figure(high)] };
}

// Its `read` gives the limits, which are infinite where a box is empty; or null if one is wrong.
function specFields({ name, range }) {
  const fields = ["Lower limit (above)", "Upper limit (at most)"].map((side) =>
    textBox(side, { placeholder: "none", ariaLabel: `${side} for ${name}` }));
  return {
    element: make("div", { className: "spec" },
      ...fields.map(({ label, box, message }) => make("div", {}, label, box, message))),
    read() {
      const [lower, upper] = fields.map(({ box }, k) =>
        box.value.trim() ? read(box.value, { kind: "number", range }) : { value: k ? Infinity : -Infinity });
      if (lower.value > upper.value) upper.problem = "It is under the lower limit.";
      [lower, upper].forEach((reading, k) => fields[k].mark(reading));
      return lower.problem || upper.problem ? null : { above: lower.value, below: upper.value };
    },
  };
}

function specInWords({ above, below }) {
  const sides = [above > -Infinity && `above ${above}`, below < Infinity && `at most ${below}`];
  return sides.filter(Boolean).join(" and ");
}

function targetCard(target, index) {
  const figures = make("p", { className: "figures" }), chart = make("div", { className: "chart" });
  const fields = specFields(target), chance = make("p", { className: "chance", role: "status" });
  return {
    element: make("div", { className: "target" }, make("h3", {}, target.name), figures, chart, fields.element, chance),
    // Returns its spec, which is null if a limit is wrong, and undefined if none is given.
    show(marginal) {
      const limits = fields.read(), given = Object.values(limits ?? {}).filter(Number.isFinite);
      const { low, high, words } = marginal ? summary(marginal) : { words: ["No prediction"] };
      figures.replaceChildren(...words);
      chart.replaceChildren(...(marginal ? histogram(marginal, low, high, given) : []));
      const spec = marginal && given.length ? { marginal, index, ...limits } : undefined;
      const prompt = marginal && limits ? ["Type a limit for the chance of meeting it."] : [];
      replaceText(chance, ...(spec ? chanceLine(`Chance of a result ${specInWords(spec)}: `, [spec]) : prompt));
      return limits && spec;
    },
  };
}

const chanceLine = (words, specs) => [words, make("strong", {}, chanceInWords(specChance(specs)))];

// This and `classResults` have `elements`, and `show` a row's cells. Without any, they show no figure.
function numberResults() {
  const cards = data.targets.map(targetCard), joint = make("p", { className: "joint", role: "status" });
  return {
    elements: [...cards.map((card) => card.element), joint],
    show(cells) {
      const marginals = cells && marginalsOf(outputsOf(cells), cells);
      const specs = cards.map((card, k) => card.show(marginals?.[k])), given = specs.filter(Boolean);
      const words = `Chance that ${given.length > 2 ? `all ${given.length}` : "both"} specs are met: `;
      replaceText(joint, ...(given.length > 1 && !specs.includes(null) ? chanceLine(words, given) : []));
    },
  };
}

function classResults() {
  const list = make("div", { className: "classes" });
  return {
    elements: [make("div", { className: "target" }, make("h3", {}, data.name), list)],
    show(cells) {
      if (!cells) return list.replaceChildren(make("p", {}, "No prediction"));
      const found = classChances(outputsOf(cells)).map((chance, k) => ({ name: data.classes[k], chance }));
      if (found.length > MOST_CLASSES) found.sort((a, b) => b.chance - a.chance).length = MOST_CLASSES;
      list.replaceChildren(...found.map(({ name, chance }) =>
        make("label", {}, make("span", {}, name), make("strong", {}, percent(chance)), make("meter", { value: chance }))));
    },
  };
}
