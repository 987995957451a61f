// The inputs' controls. Each has an `element`, and can `read` its cell with the `text` shown for it.

const NARROWEST_BOX = 7, WIDEST_BOX = 20; // in letters
const WIDEST_OPTION = 32; // a closed menu may cut a longer one short, so it is repeated in full

function menuControl({ name, labels, stops, start }) {
  const options = labels.map((text, k) => make("option", { value: k, selected: stops[k] === start }, text));
  const menu = make("select", { id: newId() }, ...options);
  const inFull = make("small", { ariaHidden: "true" });
  const isCut = labels.some((text) => text.length > WIDEST_OPTION);
  return {
    element: make("div", { className: "control" }, make("label", { htmlFor: menu.id }, name), menu, inFull),
    read() {
      if (isCut) replaceText(inFull, labels[menu.value]);
      return { value: stops[menu.value], text: labels[menu.value] };
    },
  };
}

function checked(reading, { column, role }) {
  const { value, problem } = reading;
  if (problem) return reading;
  if (role === "exposure" && value <= 0) return { problem: "An exposure must be above 0." };
  if (role === "trials" && (value < 0 || value % 1 || value > LARGEST_MEAN)) {
    return { problem: "Trials are a whole number from 0 to 1e12." };
  }
  const axis = data.effects?.axes.find((each) => each.column === column);
  const nearest = axis && nearestIndex(axis.cells, value);
  if (!axis || Math.abs(axis.cells[nearest] - value) <= 1e-12 * Math.abs(value)) return reading;
  const caution = `The page has no drift in time for this ${nameOf(column)}, and takes that of ` +
    `${axis.labels[nearest]}. For exact figures, use bnnmc predict.`;
  return { ...reading, caution };
}

// The box holds the value. The slider writes its stops there, and follows what is typed.
function sliderControl(control) {
  const { name, labels, stops } = control;
  const size = clip(Math.max(control.text.length, ...labels.map((text) => text.length)), NARROWEST_BOX, WIDEST_BOX);
  const { label, box, message, mark } = textBox(name, { value: control.text });
  box.style.width = `${size + 1}ch`;
  const slider = make("input", { type: "range", min: 0, max: stops.length - 1, ariaLabel: name });
  let slid; // the stop, whose label may be rounded
  slider.addEventListener("input", () => {
    slid = Number(slider.value);
    box.value = labels[slid];
  });
  return {
    element: make("div", { className: "control" }, label, slider, box, message),
    read() {
      const text = box.value.trim();
      const known = text === labels[slid] ? stops[slid] : text === control.text ? control.start : null;
      const reading = checked(known === null ? read(text, control) : { value: known }, control);
      mark(reading);
      if (!reading.problem) Object.assign(slider, { value: nearestIndex(stops, reading.value), ariaValueText: text });
      return { ...reading, text };
    },
  };
}

function controlFor(control) {
  if (!control.shown) return { read: () => ({ value: control.start }) };
  return control.kind === "menu" ? menuControl(control) : sliderControl(control);
}
