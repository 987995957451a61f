// Between a latent value and a target: as curve.py, outcome.py and transformation.py in families/.

const LEAST_READING = 1e-150; // of a target whose steps are ratios

const stepsTo = ({ origin, step, ratio }, y) =>
  ratio ? Math.log(Math.max((y - origin) / step, 0)) / Math.log(ratio) : (y - origin) / step;
const afterSteps = ({ origin, step, ratio }, steps) =>
  ratio ? step * ratio ** steps : origin + step * steps;

// Halfway from the last step that is at most y to the next.
const stepEdge = (target, y) => afterSteps(target, Math.floor(stepsTo(target, y) + target.tolerance) + 0.5);

// Within the bounds, but not yet on a step.
function unroundedValue({ places, pieces, lower, upper }, z) {
  const { anchor, base, size, rate } = pieces[countBelow(places, z)];
  const y = base + size * (rate ? Math.exp(rate * (z - anchor)) : z - anchor);
  return clip(y, lower ?? -Infinity, upper ?? Infinity);
}

function targetValue(target, z) {
  let y = unroundedValue(target, z);
  if (target.ratio) y = clip(y, LEAST_READING, 1 / LEAST_READING);
  return target.step ? afterSteps(target, Math.round(stepsTo(target, y))) : y;
}

// The greatest latent value that maps to at most y.
function latentLimit(target, y) {
  if (target.step) y = stepEdge(target, y);
  if (y === -Infinity || y < (target.lower ?? -Infinity)) return -Infinity;
  if (y >= (target.upper ?? Infinity)) return Infinity;
  // A piece without a slope lies beyond a bound that is never reached.
  const k = countBelow(target.knots, y), { anchor, base, size, rate } = target.pieces[k];
  if (!size) return k ? Infinity : -Infinity;
  return anchor + (rate ? Math.log((y - base) / size) / rate : (y - base) / size);
}
