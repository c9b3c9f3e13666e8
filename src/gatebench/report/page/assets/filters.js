// Filters hide rows and sections. They never touch the verdict.

for (const group of document.querySelectorAll("fieldset[data-filter]")) {
  const kind = group.dataset.filter;
  const boxes = [...group.querySelectorAll("input")];
  const apply = () => {
    // A name means the same in every suite, so each suite's bar follows this one.
    for (const box of boxes) hiddenNames[kind][box.checked ? "delete" : "add"](box.value);
    for (const box of document.querySelectorAll(`[data-filter="${kind}"] input`)) {
      box.checked = !hiddenNames[kind].has(box.value);
    }
    for (const element of document.querySelectorAll(`[data-${kind}]`)) {
      element.hidden = hiddenNames[kind].has(element.dataset[kind]);
    }
    drawCharts();
  };
  group.addEventListener("change", apply);
  group.querySelector("button").addEventListener("click", () => {
    const checked = boxes.some((box) => !box.checked);
    for (const box of boxes) box.checked = checked;
    apply();
  });
  if (kind === "system") for (const box of boxes) box.style.accentColor = colourOf(box.value);
}

// Each choice names a key that a row lists its values under, as JSON.
for (const form of document.querySelectorAll("[data-narrows]")) {
  const rows = [...document.getElementById(form.dataset.narrows).tBodies[0].rows];
  const values = rows.map((row) => JSON.parse(row.dataset.values));
  form.addEventListener("change", () => {
    const chosen = [...form.querySelectorAll("select")].filter((select) => select.value);
    rows.forEach((row, i) => {
      row.hidden = !chosen.every((select) => values[i][select.name].includes(select.value));
    });
    form.querySelector("output").value = rows.filter((row) => !row.hidden).length.toLocaleString("en");
  });
}

for (const bar of document.querySelectorAll(".filters")) bar.hidden = false;
