/** @file The view state and the renderers that depend on it. Each change is a history entry, so Back undoes it. */

const FULL_EXTENT = { region: WHOLE_GENOME, rowRange: [0, heatmap.rowCells.length] };
const view = {
  ...FULL_EXTENT,
  layer: getElement("layer").options[0].value, // of the heatmap: "calls", "reads", "alleles" or "baf"
  smoothingBinCount: PAYLOAD.smoothingBinCount,
  selectedCell: null,
  selectedGene: null,
  selectedGroup: null, // an index into `groups`
  comparedGroups: null, // two indices into `groups`
  differenceContig: null, // an index into `contigs`, which filters the table of differences
  listedStatus: "", // of the cells in the quality section's list
};
// A reload may find another report at the same address, for which the stored indices are invalid.
const FIT_KEY = JSON.stringify([
  [FULL_EXTENT, bins.count, cells.totalCount, PAYLOAD.genes?.names.length, PAYLOAD.isPhased, PAYLOAD.hasCellCalls],
  Boolean(PAYLOAD.baf),
  groups.map(({ name, cellCount }) => [name, cellCount]),
]);

const renderers = [];

/** Register `render` to run on a full render of the page, and whenever one of `viewFields` changes. */
function registerRenderer(viewFields, render) {
  renderers.push({ viewFields, render });
}

/** Run the renderers that depend on any of `changedFields`, or all renderers if it is undefined. */
function renderPage(changedFields) {
  hideTooltip();
  for (const { viewFields, render } of renderers) {
    if (!changedFields || viewFields.some((field) => changedFields.includes(field))) render();
  }
}

/** Copy `changes` into `view` and render them, without a history entry. Return whether any field changed. */
function applyViewChanges(changes) {
  const changedFields = Object.keys(changes).filter((field) => !areEqual(changes[field], view[field]));
  Object.assign(view, changes);
  renderPage(changedFields);
  return changedFields.length > 0;
}

/** Return what a history entry stores: the view, and the scroll position. */
function getHistoryState() {
  return { fitKey: FIT_KEY, view, scrollY };
}

/** Store the view and the scroll position in the current history entry. */
function saveHistoryState() {
  history.replaceState(getHistoryState(), "");
}

/**
 * Apply `changes` to `view`, and scroll to the element `targetId` if it is given. Add a history entry if either
 * changed anything. `scrollOptions` are those of `scrollIntoView`.
 */
function updateView(changes, targetId, scrollOptions) {
  saveHistoryState();
  const previousScrollY = scrollY;
  const hasChanged = applyViewChanges(changes);
  if (targetId) getElement(targetId).scrollIntoView(scrollOptions);
  if (hasChanged || scrollY !== previousScrollY) history.pushState(getHistoryState(), "");
}

/** Show all rows of the heatmap in `region` and its flanks, and scroll to the heatmap. */
function zoomToRegion(region, otherChanges = {}) {
  updateView({ ...FULL_EXTENT, region: addFlanks(region).map(Math.round), ...otherChanges }, "cells");
}

/** Restore the view and the scroll position of a history entry. An entry without a state of this fit gets one. */
function restoreHistoryState(state) {
  if (state?.fitKey !== FIT_KEY) return saveHistoryState();
  applyViewChanges(state.view);
  scrollTo(0, state.scrollY);
}

// The browser would restore the scroll position before the view, which determines the page's height.
history.scrollRestoration = "manual";
addEventListener("popstate", ({ state }) => restoreHistoryState(state));
for (const link of queryElements('a[href^="#"]')) {
  link.onclick = (event) => {
    event.preventDefault(); // with a fragment in the URL, Back would return to its section
    updateView({}, link.hash.slice(1));
  };
}
