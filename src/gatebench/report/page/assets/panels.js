// The address after # names the open panel, so that a link can lead to one cell or one trial.

const dialog = document.querySelector("dialog");
const packOf = new Map(data.packs.flatMap((pack) => pack.addresses.map((one) => [one, pack])));

function unpack(pack) {
  const bytes = Uint8Array.from(atob(pack.gzip), (letter) => letter.charCodeAt(0));
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
  return new Response(stream).json();
}

async function showPanel() {
  const address = location.hash.slice(1);
  const pack = packOf.get(address);
  if (!pack) return dialog.close();
  const panels = await (pack.panels ??= unpack(pack));
  if (address !== location.hash.slice(1)) return;
  const panel = dialog.querySelector(".panel");
  for (const figure of panel.querySelectorAll("figure")) drawn.get(figure)?.result?.finalize();
  panel.innerHTML = panels[address];
  makeSortable(panel);
  if (!dialog.open) dialog.showModal();
  dialog.scrollTop = 0;
  // Only what lies inside a modal dialog shows above it.
  const tooltip = document.getElementById("vg-tooltip-element");
  dialog.append(tooltip);
  drawCharts();
}

dialog.addEventListener("close", () => {
  if (dialog.open) return;
  document.body.append(document.getElementById("vg-tooltip-element"));
  if (packOf.has(location.hash.slice(1))) history.pushState(null, "", location.href.split("#")[0]);
});
dialog.addEventListener("click", ({ target }) => {
  if (target === dialog || target.matches(".close")) dialog.close();
});
addEventListener("hashchange", showPanel);
showPanel();
