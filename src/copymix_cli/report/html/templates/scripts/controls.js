/** @file Binds the menus and buttons to the view, and renders the page for the first time. */

/** Select the region in view in its menu. The last option names any region but a whole contig or the genome. */
function renderRegionMenu() {
  const contigIndex = contigs.findIndex(({ left, right }) => areEqual([left, right], view.region));
  const [isWholeContig, isWholeGenome] = [contigIndex >= 0, areEqual(view.region, WHOLE_GENOME)];
  const customOption = getElement("custom-region");
  customOption.text = formatRegion(view.region);
  customOption.hidden = isWholeGenome || isWholeContig;
  if (isWholeGenome) getElement("region").value = "";
  else getElement("region").value = isWholeContig ? contigIndex : customOption.value;
}

/** Update the menus and the zoom button to match the view. */
function renderControls() {
  renderRegionMenu();
  getElement("layer").value = view.layer;
  getElement("smoothing").value = view.smoothingBinCount;
  getElement("zoom-out").disabled =
    areEqual(view.region, FULL_EXTENT.region) && areEqual(view.rowRange, FULL_EXTENT.rowRange);
}

// It runs first, because the heatmap's caption reads the layer menu.
renderers.unshift({ viewFields: Object.keys(view), render: renderControls });

getElement("region").onchange = ({ target }) => {
  const contig = contigs[target.value];
  updateView(contig ? { region: [contig.left, contig.right] } : FULL_EXTENT);
};
getElement("layer").onchange = ({ target }) => updateView({ layer: target.value });
getElement("smoothing").onchange = ({ target }) => updateView({ smoothingBinCount: Number(target.value) });
getElement("zoom-out").onclick = () => updateView(FULL_EXTENT);
for (const button of queryElements("[data-left]")) {
  button.onclick = () => zoomToRegion([Number(button.dataset.left), Number(button.dataset.right)]);
}

let renderedWidth = 0;

/** Render the page if its width has changed. The height is ignored, as a phone's changes while it scrolls. */
function renderIfResized() {
  const width = getElement("heatmap").clientWidth;
  if (width === renderedWidth) return;
  renderedWidth = width;
  renderPage();
}

renderIfResized();
restoreHistoryState(history.state);
addEventListener("scrollend", saveHistoryState);
addEventListener("resize", renderIfResized);
document.body.dataset.state = "ready";
