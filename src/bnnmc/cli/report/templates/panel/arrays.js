// Arithmetic on arrays, and the panel's data, which cli/report/panel/ describes.

const HALVINGS = 44;

const tabulate = (length, item) => Array.from({ length }, (_, k) => item(k));
const clip = (x, low, high) => Math.min(Math.max(x, low), high);
const logistic = (x) => 1 / (1 + Math.exp(-x));

function sum(items, term = (x) => x) {
  let total = 0;
  for (let k = 0; k < items.length; k++) total += term(items[k], k);
  return total;
}

function softmax(logits) {
  const largest = Math.max(...logits), odds = logits.map((x) => Math.exp(x - largest));
  const total = sum(odds);
  return odds.map((x) => x / total);
}

// How many of the sorted `xs` are under x.
function countBelow(xs, x) {
  let low = 0, high = xs.length;
  while (low < high) {
    const middle = (low + high) >> 1;
    if (xs[middle] < x) low = middle + 1;
    else high = middle;
  }
  return low;
}

function nearestIndex(xs, x) {
  const k = Math.min(countBelow(xs, x), xs.length - 1);
  return k && x - xs[k - 1] <= xs[k] - x ? k - 1 : k;
}

function interpolate(xs, ys, x) {
  const k = countBelow(xs, x);
  if (k === 0 || k === xs.length) return ys[k && k - 1];
  return ys[k - 1] + ((x - xs[k - 1]) / (xs[k] - xs[k - 1])) * (ys[k] - ys[k - 1]);
}

// Where an increasing function reaches a level.
function solve(increasing, level, low, high, halvings = HALVINGS) {
  for (let k = 0; k < halvings; k++) {
    const middle = (low + high) / 2;
    if (increasing(middle) < level) low = middle;
    else high = middle;
  }
  return high;
}

function fromHalf(bits) {
  const exponent = (bits >> 10) & 31, fraction = (bits & 1023) / 1024;
  return (bits >> 15 ? -1 : 1) * (exponent ? 1 + fraction : 2 * fraction) * 2 ** (exponent - 15);
}

function unpack({ dtype, base64 }) {
  const text = atob(base64), bytes = new Uint8Array(text.length);
  for (let k = 0; k < text.length; k++) bytes[k] = text.charCodeAt(k);
  if (dtype === "f2") return Float32Array.from(new Uint16Array(bytes.buffer), fromHalf);
  return dtype === "f4" ? new Float32Array(bytes.buffer) : bytes;
}

const data = JSON.parse(document.currentScript.previousElementSibling.textContent,
  (_, value) => (value?.dtype ? unpack(value) : value));
const controlOf = new Map(data.controls.map((control) => [control.column, control]));
