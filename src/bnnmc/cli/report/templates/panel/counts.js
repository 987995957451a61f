// Each draw's distribution of a count with an exposure or trials: as counts.py and binomial.py in
// families/distributions/.

// A Poisson's or a binomial's to every digit shown, and no larger, so that log gammas keep theirs.
const LARGEST_SHAPE = 1e9;
const LARGEST_LOGIT = 30, LARGEST_MEAN = 1e12;
const NODE_SPACING = 0.04; // in a count's sds near its mean, and in shares of the way from an end

// Stirling's series, after shifting a small x up.
function logGamma(x) {
  let product = 1;
  for (; x < 8; x++) product *= x;
  const series = (1 / 12 - (1 / 360 - 1 / (1260 * x * x)) / (x * x)) / x;
  return (x - 0.5) * Math.log(x) - x + 0.5 * Math.log(2 * Math.PI) + series - Math.log(product);
}

// Sums probabilities, known up to a factor: at every count while they are small, then at ever fewer.
function summedCounts(logMass, mean, sd, most) {
  const last = Math.min(most, Math.ceil(mean + 12 * sd + (20 * sd * sd) / mean));
  const counts = [0];
  for (let k = 0; k < last; counts.push(k)) {
    const scale = Math.min(k, most - k, Math.hypot(k - mean, sd));
    k = Math.min(k + Math.max(1, Math.floor(NODE_SPACING * scale)), last);
  }
  const masses = softmax(counts.map(logMass)), totals = [masses[0]];
  for (let k = 1; k < counts.length; k++) {
    const skipped = counts[k] - counts[k - 1] - 1;
    totals.push(totals[k - 1] + masses[k] + (skipped * (masses[k - 1] + masses[k])) / 2);
  }
  const below = (z) => (z < 0 ? 0 : interpolate(counts, totals, Math.floor(z)) / totals.at(-1));
  return { below, low: -1, high: last };
}

function negativeBinomial(logMean, dispersion) {
  const mean = clip(Math.exp(logMean), 1 / LARGEST_MEAN, LARGEST_MEAN);
  const size = Math.min(dispersion ** -2, LARGEST_SHAPE), logOdds = -Math.log1p(size / mean);
  const logMass = (k) => logGamma(k + size) - logGamma(k + 1) + k * logOdds;
  return summedCounts(logMass, mean, Math.sqrt(mean + mean ** 2 / size), Infinity);
}

function betaBinomial(logit, dispersion, trials) {
  if (!trials) return { below: (z) => Number(z >= 0), low: -1, high: 0 };
  const chance = logistic(clip(logit, -LARGEST_LOGIT, LARGEST_LOGIT));
  const size = Math.min(dispersion ** -2, LARGEST_SHAPE), a = size * chance, b = size * (1 - chance);
  const logMass = (k) =>
    logGamma(k + a) - logGamma(k + 1) + logGamma(trials - k + b) - logGamma(trials - k + 1);
  const variance = (trials * chance * (1 - chance) * (size + trials)) / (size + 1);
  return summedCounts(logMass, trials * chance, Math.sqrt(variance), trials);
}

function countOf(output, dispersion, cells) {
  if (data.trials === null) return negativeBinomial(output, dispersion);
  return betaBinomial(output, dispersion, cells[data.trials]);
}
