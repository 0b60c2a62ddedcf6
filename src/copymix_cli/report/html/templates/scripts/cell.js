/** @file The card of the selected cell: its profile against its clone's, its attributes and its QC metrics. */

const CELL_PROFILE_HEIGHT_PIXELS = 210;

const getCellStatus = (cell) => cells.statuses[cells.statusCodes[cell]];
const getCellSample = (cell) => cells.sampleNames[cells.sampleCodes[cell]];

/** Return the subclone or clone that `cell` is assigned to, or undefined if it is unassigned. */
function getCellGroup(cell) {
  return groups[cells.groupIndices[cell]];
}

/** Return the clone of `cell`, or its nearest clone if it is unassigned, or undefined if it was never fitted. */
function getCellClone(cell) {
  const group = getCellGroup(cell) ?? groups[cells.nearestGroupIndices[cell]];
  return clones[group?.cloneIndex];
}

/** Return a tooltip line with the group of `cell`, or its status if it is unassigned, and its sample. */
function formatCellSummary(cell) {
  return [getCellGroup(cell)?.name ?? getCellStatus(cell).name, getCellSample(cell)].filter(Boolean).join(" · ");
}

/** Open the card of `cell`, and scroll to it. */
function selectCell(cell) {
  updateView({ selectedCell: cell }, "cell-card", { block: "nearest" });
}

/** Return the median of a metric over the assigned cells in the payload, or NaN if none has a value. */
function computeMetricMedian({ values }) {
  // A typed array sorts numerically.
  const sorted = values.filter((value, cell) => cells.groupIndices[cell] >= 0 && !Number.isNaN(value)).sort();
  return sorted.length ? (sorted[(sorted.length - 1) >> 1] + sorted[sorted.length >> 1]) / 2 : NaN;
}

/** Return a paragraph with the status, clone, subclone, sample and metadata of `cell`. Empty values are omitted. */
function createCellAttributes(cell) {
  const [group, clone] = [getCellGroup(cell), getCellClone(cell)];
  const [status, row] = [getCellStatus(cell), rowByCell.get(cell)];
  return createAttributeList([
    ["Status", `${status.name}. ${cells.statusNotes[cells.noteCodes[cell]] || status.description}`],
    [group ? "Clone" : "Nearest clone", clone && createGroupLink(groups.indexOf(clone))],
    ["Subclone", group?.depth && createGroupLink(groups.indexOf(group))],
    ["Sample", getCellSample(cell)],
    ...heatmap.metadata.filter(({ name }) => name !== "sample").map(({ name, values }) => [name, values[row]]),
  ]);
}

/** Return a table of the metrics that `cell` has, each with its median and its description. */
function createCellMetricTable(cell) {
  const metrics = cells.metrics.filter(({ values }) => !Number.isNaN(values[cell]));
  const rows = metrics.map((metric) => [
    metric.label,
    formatNumber(metric.values[cell], metric.decimalCount),
    formatNumber(computeMetricMedian(metric), metric.decimalCount),
    createHtml("td", { class: "description" }, metric.description),
  ]);
  const headers = ["Score", "This cell", "Median cell", createHtml("th", { class: "description" }, "Meaning")];
  return createTable(headers, rows, { class: "described" });
}

/** Render the card of the selected cell, or hide it if no cell is selected. */
function renderCellCard() {
  const cell = view.selectedCell;
  getElement("cell-card").hidden = cell === null;
  if (cell === null) return;
  const [isInHeatmap, clone] = [rowByCell.has(cell), getCellClone(cell)];
  setChildren(getElement("cell-name"), `Cell ${cells.names[cell]}`);
  getElement("cell-not-in-heatmap").hidden = isInHeatmap;
  renderProfile(getElement("cell-profile"), {
    heading: cells.names[cell],
    readCopies: isInHeatmap && createRowCopyReader(rowByCell.get(cell)),
    readBaf: isInHeatmap && PAYLOAD.baf && createBafReader(rowByCell.get(cell)),
    calls: getCellCalls(cell),
    clone: clone && { name: clone.name, calls: getGroupCalls(groups.indexOf(clone)) },
    height: CELL_PROFILE_HEIGHT_PIXELS,
  });
  setChildren(getElement("cell-details"), createCellAttributes(cell), createCellMetricTable(cell));
}

registerRenderer(["selectedCell", "region", "smoothingBinCount", "selectedGene"], renderCellCard);
getElement("close-cell").onclick = () => updateView({ selectedCell: null });
