/** @file The quality section: a list of the cells of one status, and a strip plot of each QC metric. */

const JITTER_WIDTH = 0.6; // as a fraction of the distance between strips
const GOLDEN_RATIO = (1 + Math.sqrt(5)) / 2; // its multiples modulo 1 are a low-discrepancy sequence

/** Return the deterministic horizontal offset of the point `index` from the centre of its strip. */
function computeJitter(index) {
  return JITTER_WIDTH * (((index * GOLDEN_RATIO + 0.5) % 1) - 0.5);
}

/** Return the ChartSpec of a strip plot of one metric, with a strip for each row block of the heatmap. */
function buildMetricChart({ label, decimalCount, values }) {
  const marks = heatmap.blocks.map(({ rowRange, color }, blockIndex) => {
    const cellIndices = [...heatmap.rowCells.slice(...rowRange)].filter((cell) => !Number.isNaN(values[cell]));
    const x = cellIndices.map((_, index) => blockIndex + computeJitter(index));
    const y = cellIndices.map((cell) => values[cell]);
    const texts = cellIndices.map((cell) => `${cells.names[cell]}\n${label}: ${values[cell].toFixed(decimalCount)}`);
    return { type: "points", x, y, color, diameter: 3.5, texts, cellIndices };
  });
  const ticks = heatmap.blocks.map(({ name }, blockIndex) => [blockIndex, name]);
  return { x: { domain: [-0.6, ticks.length - 0.4], ticks }, y: { title: label }, marks, height: 220 };
}

/** Render a strip plot in each element whose `data-metric-index` selects a metric. */
function renderMetricCharts() {
  for (const container of queryElements("[data-metric-index]")) {
    renderChart(container, buildMetricChart(cells.metrics[container.dataset.metricIndex]));
  }
}

/** Render the list of the cells that have the selected status. */
function renderStatusList() {
  const status = view.listedStatus;
  const matchingCells = createIndices(cells.names.length).filter((cell) => getCellStatus(cell).name === status);
  const groupColumnName = status === "assigned" ? "Group" : "Nearest clone";
  getElement("status-filter").value = status;
  setChildren(getElement("cell-list"), matchingCells.length && createCellList(matchingCells, groupColumnName));
}

registerRenderer([], renderMetricCharts);
registerRenderer(["listedStatus"], renderStatusList);
getElement("status-filter").onchange = ({ target }) => updateView({ listedStatus: target.value });
