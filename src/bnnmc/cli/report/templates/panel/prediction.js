// From the draws' outputs to the predictive distribution of a new row: as families/prediction.py.
// A latent distribution has `below`, its distribution function, and lies between `low` and `high`.

const NODES = tabulate(81, (k) => Math.sinh((k - 40) / 12)); // in sds, for a transformed mean
const CENTRE_HALVINGS = 14; // which place the tails' centre to a thousandth of an sd

const standardCdf = ({ points, cdf }, z) => interpolate(points, cdf, z);

function classChances(outputs) {
  const draws = outputs.map((own, draw) => {
    if (!data.cutpoints) return softmax(own.length > 1 ? own : [0, ...own]);
    const [location, logScale] = own, edges = [-Infinity, ...data.cutpoints[draw], Infinity];
    const below = edges.map((edge) => logistic((edge - location) * Math.exp(-logScale)));
    return data.ranks.map((rank) => below[rank + 1] - below[rank]);
  });
  return data.classes.map((_, k) => sum(draws, (own) => own[k]) / draws.length);
}

function mixture(components, standard) {
  const reach = standard.points.at(-1);
  return {
    components,
    below: (z) => sum(components, (p) => p.weight * standardCdf(standard, (z - p.mean) / p.sd)),
    low: Math.min(...components.map((p) => p.mean - reach * p.sd)),
    high: Math.max(...components.map((p) => p.mean + reach * p.sd)),
  };
}

function mixtureOf(target, outputs, draw) {
  const found = target.bases[draw].map((bases, p) =>
    bases.map((base, q) => base + sum(target.slopes[p][q], (slope, k) => slope * outputs[k])));
  const weights = softmax(found.map((each) => each[2]));
  return mixture(found.map(([mean, logSd], p) => {
    const sd = Math.hypot(Math.min(Math.exp(logSd), target.ceiling), target.floors[p]);
    return { mean, sd, weight: weights[p] };
  }), data.standard);
}

// The target's mean, but for rounding, as a function of a shift in the components' means.
function transformedMean(target, components, standard) {
  const edges = [-Infinity, ...NODES.slice(1).map((z, k) => (z + NODES[k]) / 2), Infinity];
  const masses = NODES.map((_, k) => standardCdf(standard, edges[k + 1]) - standardCdf(standard, edges[k]));
  return (shift) => sum(components, (p) =>
    p.weight * sum(NODES, (z, k) => masses[k] * unroundedValue(target, shift + p.mean + p.sd * z)));
}

// As families/tails.py: a heavy-tailed distribution, and the weight that this target calls for.
function tailsOf(target, draws) {
  const { least, largest, widest, wide, reach } = data.tails;
  const components = draws.flatMap((own) =>
    own.components.map((p) => ({ ...p, weight: p.weight / draws.length })));
  const mean = sum(components, (p) => p.weight * p.mean);
  const total = sum(components, (p) => p.weight * (data.standard.variance * p.sd ** 2 + (p.mean - mean) ** 2));
  const between = sum(draws, (own) => sum(own.components, (p) => p.weight * (p.mean - mean)) ** 2);
  const sd = Math.sqrt(total), limit = Math.max(widest, wide[0][0] * sd);
  const parts = wide.map(([factor, weight]) => ({ mean: 0, sd: Math.min(factor * sd, limit), weight }));
  const rest = 1 - sum(parts, (p) => p.weight);
  parts.push({ mean: 0, sd: Math.sqrt((total - sum(parts, (p) => p.weight * p.sd ** 2)) / rest), weight: rest });
  const centre = target.isLinear ? mean : solve(
    transformedMean(target, parts, data.normal), transformedMean(target, components, data.standard)(0),
    mean - reach * sd, mean + reach * sd, CENTRE_HALVINGS);
  const weight = Math.max(least, largest * ((2 * between) / draws.length / total - 1));
  return { ...mixture(parts.map((p) => ({ ...p, mean: centre })), data.normal), weight };
}

// For each target, the latent distributions of the draws and of any tails, and their blend.
function marginalsOf(outputs, cells) {
  const found = data.targets.map((target, k) => {
    const draws = outputs.map((own, draw) =>
      target.dispersions ? countOf(own[k], target.dispersions[draw], cells) : mixtureOf(target, own, draw));
    return { target, draws, tails: data.tails && tailsOf(target, draws) };
  });
  const tailWeight = Math.max(...found.map(({ tails }) => tails?.weight ?? 0));
  return found.map(({ target, draws, tails }) => {
    const below = (z) => ((1 - tailWeight) * sum(draws, (own) => own.below(z))) / draws.length +
      (tails ? tailWeight * tails.below(z) : 0);
    const all = tails ? [...draws, tails] : draws;
    const low = Math.min(...all.map((own) => own.low)), high = Math.max(...all.map((own) => own.high));
    const cdf = (y) => below(latentLimit(target, y));
    const quantile = (level) => targetValue(target, solve(below, level, low, high));
    return { target, draws, tails, tailWeight, cdf, quantile };
  });
}
