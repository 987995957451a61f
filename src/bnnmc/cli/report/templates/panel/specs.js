// The chance that targets meet their specs together: as Prediction.probability in Python.
// A spec is a target's marginal, its position, and the limits of above < y <= below.

const N_POINTS = 8192; // shared between the draws
// The multiples of these fill a unit cube evenly. There is one for each of the 8 targets shown.
const IRRATIONALS = [2, 3, 5, 7, 11, 13, 17, 19].map(Math.sqrt);
const JITTER = 1e-12; // keeps the correlations of collinear targets factorable

function cholesky(matrix) {
  const root = matrix.map(() => []);
  matrix.forEach((row, i) => {
    for (let j = 0; j <= i; j++) {
      const rest = row[j] - sum(root[j].slice(0, j), (x, k) => x * root[i][k]);
      root[i][j] = i === j ? Math.sqrt(Math.max(rest, JITTER)) : rest / root[j][j];
    }
  });
  return root;
}

// Genz's separation of variables, as families/rectangles.py.
function correlatedChance(specs, limits, draw) {
  const { normal, radii } = data, correlations = data.correlations[draw];
  const root = cholesky(specs.map((one) => specs.map((other) => correlations[one.index][other.index])));
  const ends = specs.map(({ marginal }, k) => {
    const [{ mean, sd }] = marginal.draws[draw].components;
    return limits[k].map((z) => (z - mean) / sd);
  });
  const count = Math.ceil(N_POINTS / data.draws);
  return sum(tabulate(count, (step) => {
    const point = IRRATIONALS.map((x) => ((draw * count + step + 1) * x) % 1);
    const radius = radii[Math.floor(point[0] * radii.length)], normals = [];
    return ends.reduce((product, own, k) => {
      const centre = sum(normals, (z, j) => root[k][j] * z);
      const [start, end] = own.map((z) => standardCdf(normal, (z * radius - centre) / root[k][k]));
      if (k + 1 < ends.length) {
        normals.push(interpolate(normal.cdf, normal.points, start + point[k + 1] * (end - start)));
      }
      return product * (end - start);
    }, 1);
  })) / count;
}

function specChance(specs) {
  const limits = specs.map(({ marginal, above, below }) =>
    [above, below].map((y) => latentLimit(marginal.target, y)));
  const ifIndependent = (pick) => specs.reduce((product, { marginal }, k) =>
    product * (pick(marginal).below(limits[k][1]) - pick(marginal).below(limits[k][0])), 1);
  const byDraw = tabulate(data.draws, (draw) =>
    data.correlations && specs.length > 1
      ? correlatedChance(specs, limits, draw)
      : ifIndependent((marginal) => marginal.draws[draw]));
  const chance = sum(byDraw) / data.draws, { tailWeight } = specs[0].marginal;
  return clip(tailWeight ? chance + tailWeight * (ifIndependent((own) => own.tails) - chance) : chance, 0, 1);
}
