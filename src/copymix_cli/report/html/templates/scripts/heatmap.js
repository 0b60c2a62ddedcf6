/** @file Assembles the heatmap's image, margin, markers and legend into one SVG figure. */

const DIFFERENCE_COLOR = "#00d0ff"; // distinct from every state's colour
const ALLELIC_LEGEND_TITLES = { alleles: "Alleles", baf: "BAF" }; // by layer
const HEATMAP_TOP_PIXELS = 46; // space for the caption, a gene's name and the markers
const HEATMAP_BASE_HEIGHT_PIXELS = 140; // so that a cohort of a few cells is still legible
const HEATMAP_HEIGHT_PER_ROW_PIXELS = 10;
const MAX_HEATMAP_HEIGHT_PIXELS = 560; // fits a laptop's screen; exceeded only to fit every block's label

/** Return the caption, which gives the number of cells in view and the layer. */
function formatHeatmapCaption() {
  const visibleCount = heatmap.rowCells.slice(...view.rowRange).filter((cell) => cell >= 0).length;
  const prefix = visibleCount < cells.totalCount ? `${formatNumber(visibleCount)} of ` : "";
  const layerName = getElement("layer").selectedOptions[0].text.replace(/^./, (letter) => letter.toLowerCase());
  return `${prefix}${formatCount(cells.totalCount, "cell")}: ${layerName}`;
}

/** Return a rectangle at least 2 pixels wide over the visible part of a region, or false if it is out of view. */
function createRegionRect(xScale, [left, right], top, bottom, fill, attributes) {
  if (right <= xScale.domainStart || left >= xScale.domainEnd) return false;
  const [leftX, rightX] = [xScale(Math.max(left, xScale.domainStart)), xScale(Math.min(right, xScale.domainEnd))];
  return createRect(leftX, top, Math.max(rightX - leftX, 2), bottom - top, fill, attributes);
}

/** Return, for each segment in which the compared groups differ, a bar above it and an outline of their rows. */
function createDifferenceMarkers(xScale, rowScale) {
  const pixelRanges = view.comparedGroups.map((index) => getBlockPixelRange(groups[index], rowScale)).filter(Boolean);
  const outline = { stroke: DIFFERENCE_COLOR, "stroke-width": 1.5 };
  const [barTop, barBottom] = [rowScale.rangeStart - 6, rowScale.rangeStart - 1];
  const regions = findDifferingSegments(view.comparedGroups).map(getRegion);
  return regions.map((region) => [
    createRegionRect(xScale, region, barTop, barBottom, DIFFERENCE_COLOR, { class: "difference-marker" }),
    pixelRanges.map(([top, bottom]) => createRegionRect(xScale, region, top, bottom, "none", outline)),
  ]);
}

/** Return an arrowhead to the right of the selected cell's row, or false if that row is not in view. */
function createSelectedCellMarker(xScale, rowScale) {
  const row = rowByCell.get(view.selectedCell);
  const isVisible = row >= rowScale.domainStart && row < rowScale.domainEnd;
  return isVisible && createSvg("path", { d: `M${xScale.rangeEnd + 1} ${rowScale(row + 0.5)}l7 -5v10z` });
}

/** Return horizontal lines on the visible boundaries of the row blocks. */
function createBlockSeparators(xScale, rowScale) {
  const boundaryRows = heatmap.blocks.flatMap(({ rowRange }) => rowRange);
  const visibleRows = boundaryRows.filter((row) => row >= rowScale.domainStart && row <= rowScale.domainEnd);
  const lines = visibleRows.map((row) => `M${xScale.rangeStart} ${rowScale(row)}H${xScale.rangeEnd}`);
  return createStroke(lines.join(""), MUTED_COLOR, 0.8);
}

/** Return the legend's sections: the layer's colours, each track's, and the markers that are drawn. */
function buildHeatmapLegendSections(hasTree, hasAmplification) {
  const comparedNames = view.comparedGroups?.map((index) => groups[index].name);
  const markerEntries = [
    hasTree && heatmap.tree.wgdPositions[0].length && ["Genome doubling", WGD_COLOR, "diamond"],
    hasAmplification && ["High amplification in a clone", TEXT_COLOR, "triangleDown"],
    comparedNames && [comparedNames.join(" differs from "), DIFFERENCE_COLOR],
  ];
  return [
    [ALLELIC_LEGEND_TITLES[view.layer] ?? "Copies", [...getLayerLegend(), ["No data", "white"]]],
    ...heatmap.tracks.map(({ label, legend }) => [label, legend]),
    ["", markerEntries.filter(Boolean)],
  ];
}

/** Replace the heatmap with that of the current view. */
function renderHeatmap() {
  const width = getFigureWidth(getElement("heatmap"));
  const preferredHeight = HEATMAP_BASE_HEIGHT_PIXELS + HEATMAP_HEIGHT_PER_ROW_PIXELS * heatmap.rowCells.length;
  const height = Math.max(
    Math.min(MAX_HEATMAP_HEIGHT_PIXELS, preferredHeight),
    LINE_HEIGHT_PIXELS * heatmap.blocks.length,
  );
  const [top, bottom] = [HEATMAP_TOP_PIXELS, HEATMAP_TOP_PIXELS + height];
  const rowScale = createScale(view.rowRange, [top, bottom]);
  const margin = createHeatmapMargin(rowScale, width);
  const xScale = createScale(view.region, [margin.right, Math.max(width - 12, margin.right + 1)]);

  const pixelGrid = buildPixelGrid(getRangeLength(xScale));
  const imageAttributes = { x: xScale.rangeStart, y: top, width: pixelGrid.pixelCount, height, class: "cell-image" };
  const getColorIndices = (row) => computeRowColorIndices(row, pixelGrid);
  const amplificationPoints = heatmap.amplificationPositions
    .filter(() => !(view.layer in ALLELIC_LEGEND_TITLES))
    .filter((position) => position > xScale.domainStart && position < xScale.domainEnd)
    .map((position) => [xScale(position), top - 6]);
  const legendSections = buildHeatmapLegendSections(margin.hasTree, amplificationPoints.length > 0);
  const legend = createLegend(legendSections, bottom + Math.max(AXIS_HEIGHT_PIXELS, margin.barLabelHeight), width);
  const figure = createFigure(width, legend.bottom, "Heatmap of cells", [
    createText(2, 8, formatHeatmapCaption(), { fill: MUTED_COLOR }),
    margin.elements,
    createRowImage(imageAttributes, pixelGrid.pixelCount, getLayerLegend(), getColorIndices),
    createBlockSeparators(xScale, rowScale),
    createContigSeparators(xScale, top, bottom, MUTED_COLOR),
    view.comparedGroups && createDifferenceMarkers(xScale, rowScale),
    createGeneMarker(xScale, top - 20, top),
    createSymbols(amplificationPoints, "triangleDown", TEXT_COLOR),
    createSelectedCellMarker(xScale, rowScale),
    createGenomeAxis(xScale, bottom),
    legend.element,
  ]);

  const getRow = (y) => Math.floor(rowScale.invert(y));
  const getTooltipLines = (x, y) => getHeatmapTooltipLines(getRow(y), Math.floor(x - xScale.rangeStart), pixelGrid);
  const handleClick = (_, y) => {
    const cell = heatmap.rowCells[getRow(y)];
    if (cell >= 0) selectCell(cell);
  };
  addPointerHandlers(figure, { xScale, rowScale, top, bottom, getTooltipLines, handleClick });
  setChildren(getElement("heatmap"), figure);
}

registerRenderer(
  ["region", "rowRange", "layer", "smoothingBinCount", "selectedCell", "selectedGene", "comparedGroups"],
  renderHeatmap,
);
