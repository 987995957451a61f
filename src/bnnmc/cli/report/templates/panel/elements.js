// Making elements and writing figures. Users' text only ever enters the page as text nodes.

let nextId = 0;
const newId = () => `what-if-${nextId++}`;

function make(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

// Only a change is written, since a screen reader repeats whatever is written to a status.
function replaceText(element, ...children) {
  const text = children.map((each) => each.textContent ?? each).join("");
  if (element.textContent !== text) element.replaceChildren(...children);
}

const percent = (chance) => `${(100 * chance).toFixed(1)}%`;

// Rounds to the precision of three significant digits of `width`.
function written(value, width) {
  const digits = width && value ? 3 + Math.ceil(Math.log10(Math.abs(value) / width)) : 12;
  return String(Number(value.toPrecision(clip(digits, 3, 15))));
}

// A box to type in, its label, and a line under it for what is wrong or was assumed.
function textBox(name, properties) {
  const usual = { type: "text", id: newId(), autocomplete: "off", spellcheck: false };
  const box = make("input", { ...usual, ...properties });
  const message = make("small", { id: newId(), ariaLive: "polite" });
  box.setAttribute("aria-describedby", message.id);
  function mark({ problem, note }) {
    box.ariaInvalid = String(Boolean(problem));
    message.className = problem ? "problem" : "";
    replaceText(message, problem ?? note ?? "");
  }
  return { label: make("label", { htmlFor: box.id }, name), box, message, mark };
}
