// From typed text to a cell. A reading has a `value` and perhaps a `note`; or else a `problem`.

const DAY = 86400;
const UNITS = [
  [/^(w|weeks?)$/, 7 * DAY], [/^(d|days?)$/, DAY], [/^(h|hrs?|hours?)$/, 3600],
  [/^(m|mins?|minutes?)$/, 60], [/^(s|secs?|seconds?)$/, 1], [/^ms$/, 0.001],
];

const tidied = (text) => text.normalize("NFKC").replace(/[−–]/g, "-").replace(/\s+/g, " ").trim().toLowerCase();

// NaN unless the text is a number with this decimal mark, and perhaps the other between thousands.
function numberWith(text, decimal, thousands) {
  const grouped = `[1-9]\\d{0,2}([${thousands}' ])\\d{3}(?:\\1\\d{3})*`;
  const digits = `(?:\\d+|${grouped})(?:[${decimal}]\\d*)?|[${decimal}]\\d+`;
  if (!new RegExp(`^[-+]?(?:${digits})(?:e[-+]?\\d+)?$`).test(text)) return NaN;
  return Number(text.replace(new RegExp(`[${thousands}' ]`, "g"), "").replace(decimal, "."));
}

// 1,250 has two readings, so it is taken only if just one is near the `range`. 1.250 is read as
// the page itself writes numbers.
function readNumber(text, { range: [low, high] }) {
  const [withPoint, withComma] = [numberWith(text, ".", ","), numberWith(text, ",", ".")];
  if (text.includes(",") && Number.isFinite(withPoint) && Number.isFinite(withComma)) {
    const within = (margin) => [withPoint, withComma].filter((x) => low - margin <= x && x <= high + margin);
    const [value, other] = within(0).length ? within(0) : within(high - low);
    if (value !== undefined && other === undefined) return { value, note: `Read as ${value}.` };
    return { problem: `Write ${withPoint} or ${withComma}.` };
  }
  const value = [withPoint, withComma].find(Number.isFinite);
  return value === undefined ? { problem: "Type a number." } : { value };
}

function secondsOfDay(text) {
  const [, hour, minute, second = "0", half] =
    /^([01]?\d|2[0-3]):([0-5]\d)(?::([0-5]\d(?:[.,]\d+)?))?(?: ?([ap])\.?m\.?)?$/.exec(text) ?? [];
  const hours = !half ? Number(hour) : hour > 12 ? NaN : (hour % 12) + 12 * (half === "p");
  return 3600 * hours + 60 * minute + Number(second.replace(",", "."));
}

// Seconds since 1970 on the wall clock, or NaN if there is no such day.
function secondsOfDate(year, month, day) {
  const date = new Date(0);
  date.setUTCFullYear(year, month - 1, day);
  return date.getUTCMonth() === month - 1 && date.getUTCDate() === day ? date / 1000 : NaN;
}

function readDate(text, { dayFirst }) {
  const [, first, mark, second, third, clock] = /^(\d+)([-/.])(\d\d?)\2(\d+)(?:[ t](.+))?$/.exec(text) ?? [];
  const [a, b, c] = [first, second, third].map(Number);
  let days = [];
  if (first?.length === 4) days = [secondsOfDate(a, b, c)];
  else if (third?.length === 4) {
    // Dots put the day first wherever they are used.
    const orders = mark === "." ? [true] : dayFirst === null ? [true, false] : [dayFirst];
    days = orders.map((isDayFirst) => (isDayFirst ? secondsOfDate(c, b, a) : secondsOfDate(c, a, b)));
  }
  const [day, other] = new Set(days.filter(Number.isFinite));
  if (other !== undefined) return { problem: "Either part may be the month: put the year first, as in 2024-03-31." };
  const value = day + (clock ? secondsOfDay(clock) : 0);
  if (Number.isNaN(value)) return { problem: "Type a date, such as 2024-03-31 or 2024-03-31 14:30." };
  return first.length === 4 ? { value } : { value, note: `Read as ${new Date(1000 * day).toISOString().slice(0, 10)}.` };
}

function readTime(text) {
  const value = secondsOfDay(text);
  return Number.isNaN(value) ? { problem: "Type a time of day, such as 14:30." } : { value };
}

// Amounts with units, and then hours:minutes[:seconds]. In pandas' "-1 days +23:00:00", the plus
// ends the reach of the minus.
function readDuration(text) {
  const [, minus, amounts, plus, hours, minutes, seconds = "0"] =
    /^(-?)((?:[\d.,]+ ?[a-z]+,? ?)*)(?:(\+?)(\d+):([0-5]\d)(?::([0-5]\d(?:[.,]\d+)?))?)?$/.exec(text) ?? [];
  const parts = [...(amounts ?? "").matchAll(/(\d[\d.,]*|\.\d+) ?([a-z]+),? ?|./g)].map(([, amount = "", unit]) =>
    readNumber(amount, { range: [-Infinity, Infinity] }).value * UNITS.find(([name]) => name.test(unit))?.[1]);
  const sign = minus ? -1 : 1, clock = hours ? 3600 * hours + 60 * minutes + Number(seconds.replace(",", ".")) : 0;
  const value = sign * sum(parts) + (plus ? 1 : sign) * clock;
  if ((parts.length || hours) && Number.isFinite(value)) return { value };
  return { problem: "Type a duration, such as 90 min, 1.5 h or 2 days 01:30:00." };
}

const READERS = { number: readNumber, date: readDate, time: readTime, duration: readDuration };
const read = (text, control) => READERS[control.kind](tidied(text), control);
