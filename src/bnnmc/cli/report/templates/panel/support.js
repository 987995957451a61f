// Why a row is unlike the training rows. Each flag has the columns concerned, and a sentence.

const nameOf = (column) => `“${controlOf.get(column).name}”`;
const inWords = (items) => [items.slice(0, -1).join(", "), items.at(-1)].filter(Boolean).join(" and ");
const totalOf = ({ columns, coefficients }, cells) => sum(columns, (j, k) => coefficients[k] * cells[j]);
const isBroken = (relation, cells) => Math.abs(totalOf(relation, cells) - relation.value) > relation.tolerance;

function isOutside(cell, [low, high]) {
  const rounding = 1e-12 * Math.max(-low, high);
  return cell < low - rounding || cell > high + rounding;
}

// An exposure and a number of trials act as the model says, whatever their size.
function rangeFlags(cells) {
  return data.controls
    .filter(({ column, range, role }) => range && !role && isOutside(cells[column], range))
    .map(({ column, labels }) => ({
      columns: [column],
      text: `${nameOf(column)} is outside the table's range, ${labels[0]} to ${labels.at(-1)}.`,
    }));
}

function identityFlag(identity, cells) {
  const { columns, coefficients, value, tolerance } = identity;
  const terms = coefficients.map((c, k) =>
    `${c < 0 ? "−" : "+"} ${Math.abs(c) === 1 ? "" : `${written(Math.abs(c), 0)} × `}${nameOf(columns[k])}`);
  const text = `${terms.join(" ").replace(/^\+ /, "")} is ${written(value, 0)} in every row, ` +
    `but ${written(totalOf(identity, cells), 10 * tolerance)} here.`;
  return { columns, text };
}

function isInGap({ columns, bits }, cells) {
  const place = columns.reduce((at, j) => {
    const { size, marks } = data.support.bins[j];
    return at * size + countBelow(marks, cells[j]);
  }, 0);
  return (bits[place >> 3] >> (place & 7)) & 1;
}

// `texts` are the cells as the controls show them.
function flagsOf(cells, texts) {
  const { identities, gaps, relations } = data.support, outside = rangeFlags(cells);
  const setting = (j) => `${nameOf(j)} ${controlOf.get(j).kind === "menu" ? "=" : "near"} ${texts[j]}`;
  const combinations = [
    ...gaps.filter((gap) => isInGap(gap, cells)).map(({ columns }) =>
      ({ columns, text: `No row has ${columns.map(setting).join(" together with ")}.` })),
    ...relations.filter((own) => isBroken(own, cells)).map(({ columns }) =>
      ({ columns, text: `${inWords(columns.map(nameOf))} go together in the table, but not like this.` })),
  ];
  const flags = [...outside, ...identities.filter((own) => isBroken(own, cells)).map((own) => identityFlag(own, cells))];
  // A flag says nothing new if it is about all the columns of an earlier one, or some of them.
  const isWithin = (one, other) => one.columns.every((j) => other.columns.includes(j));
  for (const flag of combinations) {
    if (!flags.some((earlier) => isWithin(earlier, flag) || isWithin(flag, earlier))) flags.push(flag);
  }
  return flags;
}
