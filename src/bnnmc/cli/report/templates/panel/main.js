// The what-if panel: it reads the controls, and then shows any flags and the results.

const MOST_FLAGS = 4; // the rest are named only by their columns

const controls = data.controls.map((control) => ({ column: control.column, ...controlFor(control) }));
const results = data.targets ? numberResults() : classResults();
const notices = make("div", { className: "notices", role: "status" });

function notice(className, heading, lines) {
  const list = make("ul", {}, ...lines.map((text) => make("li", {}, text)));
  return lines.length ? [make("div", { className }, make("b", {}, heading), list)] : [];
}

function flagLines(flags) {
  const named = new Set(flags.slice(0, MOST_FLAGS).flatMap((flag) => flag.columns));
  const others = [...new Set(flags.flatMap((flag) => flag.columns))].filter((j) => !named.has(j));
  const lines = flags.slice(0, MOST_FLAGS).map((flag) => flag.text);
  return others.length ? [...lines, `Also concerned: ${inWords(others.map(nameOf))}.`] : lines;
}

function redraw() {
  const cells = [], texts = [], problems = [], cautions = [];
  for (const { column, read } of controls) {
    const { value, text, problem, caution } = read();
    [cells[column], texts[column]] = [value, text];
    if (problem) problems.push(`${nameOf(column)}: ${problem}`);
    if (caution) cautions.push(caution);
  }
  const flags = problems.length ? [] : flagsOf(cells, texts);
  for (const { column, element } of controls) {
    element?.classList.toggle("flagged", flags.some((flag) => flag.columns.includes(column)));
  }
  replaceText(notices,
    ...notice("invalid", "An entry cannot be read.", problems),
    ...notice("unusual", "This is unlike the table's rows, so the prediction is an extrapolation.", flagLines(flags)),
    ...notice("approximate", "These figures are approximate.", problems.length ? [] : cautions));
  results.show(problems.length ? null : cells);
}

const panel = document.querySelector(".what-if");
panel.append(
  make("div", { className: "controls" }, ...controls.flatMap((control) => control.element ?? [])),
  make("div", { className: "results" }, notices, ...results.elements));
panel.addEventListener("input", redraw);
redraw();
