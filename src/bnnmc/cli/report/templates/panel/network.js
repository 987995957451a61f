// From a row's cells, by column, to each draw's outputs.

const ACTIVATIONS = { tanh: Math.tanh, logistic, relu: (x) => Math.max(x, 0) };

// As data/encoding/features.py, for a cell that is not missing.
const FEATURES = {
  value({ low = -Infinity, high = Infinity, reach }, x) {
    const inside = clip(x, low, high), beyond = x - inside;
    return [inside + Math.sign(beyond) * reach * Math.log1p(Math.abs(beyond) / reach)];
  },
  logarithm: ({ center, knee }, x) => [Math.asinh((x - center) / knee)],
  steps: ({ thresholds, widths }, x) => thresholds.map((at, k) => Math.tanh((x - at) / widths[k])),
  ramps: ({ edges }, x) => edges.slice(1).map((end, k) => clip((x - edges[k]) / (end - edges[k]), 0, 1)),
  cycle: ({ period, n_harmonics }, x) => [Math.sin, Math.cos].flatMap((wave) =>
    tabulate(n_harmonics, (k) => wave((2 * Math.PI * (k + 1) * (x % period)) / period) / Math.sqrt(k + 1))),
  constant: () => [0],
  flag: () => [0],
};

// A row beyond the last of `values` holds biases.
function times(values, { rows, columns, weights }, draw, result = Array(columns).fill(0)) {
  for (let i = 0; i < rows; i++) {
    const first = (draw * rows + i) * columns, value = values[i] ?? 1;
    if (value) for (let j = 0; j < columns; j++) result[j] += value * weights[first + j];
  }
  return result;
}

// As model/extrapolation.py: an input for each end of the training range, which is 0 within it.
function bendInputs({ ends, onset }, inputs) {
  return ends.map(([line, end, side]) => {
    const distance = Math.max(side * (inputs[line] - end), 0);
    return distance ** 2 / (distance + onset);
  });
}

// `further` inputs follow those of the encoding.
function networkOutputs(network, cells, further = []) {
  const { features, tables, layers: [first, ...layers], linear, bends, furthest } = network;
  const inputs = [...Array(linear.rows - further.length), ...further];
  for (const feature of features) {
    FEATURES[feature.kind](feature, cells[feature.column]).forEach((x, k) => {
      inputs[feature.lines[k]] = clip((x - feature.centers[k]) / feature.scales[k], -furthest, furthest);
    });
  }
  const beyond = bends && bendInputs(bends, inputs);
  return tabulate(network.draws, (draw) => {
    for (const { column, lines, inputs: table } of tables) {
      // A table has a slice for each draw, or one for all.
      const { stops } = controlOf.get(column), stop = nearestIndex(stops, cells[column]);
      const start = ((draw * stops.length + stop) * lines.length) % table.length;
      lines.forEach((line, k) => (inputs[line] = table[start + k]));
    }
    let values = times(inputs, first, draw);
    const direct = times(inputs, linear, draw);
    if (bends) {
      times(beyond, bends.units, draw, values);
      times(beyond, bends.linear, draw, direct);
    }
    for (const layer of layers) values = times(values.map(ACTIVATIONS[network.activation]), layer, draw);
    return values.map((value, k) => value + (direct[k] ?? 0));
  });
}

// As model/propensity.py.
function propensityInputs({ network, arms, centres, gain }, cells) {
  const means = networkOutputs(network, cells).map((own) =>
    arms > 2 ? softmax(own) : arms ? own.map(logistic) : own);
  return centres.map((centre, k) => gain * (sum(means, (own) => own[k]) / means.length - centre));
}

// A time that is not tabulated takes the effects of the nearest one that is.
function effectsOf(draw, cells) {
  const { axes, width, values } = data.effects;
  const place = axes.reduce((at, axis) =>
    at * axis.cells.length + nearestIndex(axis.cells, cells[axis.column]), draw);
  return values.subarray(place * width, (place + 1) * width);
}

function outputsOf(cells) {
  const further = data.propensities.flatMap((each) => propensityInputs(each, cells));
  const offsets = data.offsets.map(({ exposure, values }) =>
    values.map((value) => value + (exposure === undefined ? 0 : Math.log(cells[exposure]))));
  return networkOutputs(data.network, cells, further).map((own, draw) => {
    const terms = data.effects ? [...offsets, effectsOf(draw, cells)] : offsets;
    return own.map((value, k) => value + sum(terms, (term) => term[k] ?? 0));
  });
}
