// Plays each frame's scenes as a user would, and notes what the page shows after each.

function play(page, { share = null, typed = [], limits = [] }) {
  const all = (selector, within = page) => [...within.querySelectorAll(selector)];
  const texts = (selector, within) => all(selector, within).map((each) => each.textContent);
  const nameOf = (field) => field.labels[0].textContent;
  // Each event redraws the panel, so of the boxes and menus only the last sends one.
  const send = (field, bubbles) => field?.dispatchEvent(new Event("input", { bubbles }));
  const fields = all(".controls [type=text], .controls select"), changed = [];
  if (share !== null) all(".controls [type=range], .controls select").forEach((field, k) => {
    const last = field.options ? field.length - 1 : field.max;
    field.value = Math.round(last * (k % 2 ? share : 1 - share));
    send(field, false);
    changed.push(field);
  });
  for (const [name, text] of typed) {
    const field = fields.find((each) => nameOf(each) === name);
    field.value = field.options ? [...field].find((option) => option.textContent === text).value : text;
    changed.push(field);
  }
  all(".spec input").forEach((field, k) => {
    if (field.value !== (limits[k] ?? "")) changed.push(Object.assign(field, { value: limits[k] ?? "" }));
  });
  send(changed.at(-1), true);
  return {
    title: page.title,
    images: page.images.length,
    text: page.querySelector(".what-if").textContent,
    unlabelled: all("input, select").filter((field) => !field.labels.length && !field.ariaLabel).length,
    names: fields.map(nameOf),
    values: fields.map((field) => field.selectedOptions?.[0].textContent ?? field.value),
    sliders: all("[type=range]").map((slider) => Number(slider.value)),
    invalid: all("[aria-invalid=true]").map(nameOf),
    flagged: texts(".flagged label"),
    flags: texts(".unusual li"),
    cautions: texts(".approximate li"),
    classes: texts(".classes span"),
    joint: texts(".joint strong"),
    targets: all(".target").map((part) => ({
      name: texts("h3", part)[0],
      figures: texts(".figures strong, .classes strong", part),
      bars: all(".bars span", part).map((bar) => bar.title),
      chance: texts(".chance strong", part),
    })),
  };
}

onload = () => {
  const errors = [];
  const views = scenes.map((own, k) => {
    frames[k].onerror = (message) => errors.push(message);
    return own.map((scene) => play(frames[k].document, scene));
  });
  document.querySelector("pre").textContent = JSON.stringify({ views, errors });
};
