/** @file Rasterises the heatmap, with one row of pixels for each cell in view, and builds its tooltip. */

const AMPLIFICATION_RADIUS_PIXELS = 1; // drawn on each side of an amplification's midpoint

/** Return lookup tables from each of `pixelCount` pixels in view to its bin (or -1) and its BinWindow (or false). */
function buildPixelGrid(pixelCount) {
  const binByPixel = mapPixelsToBins(view.region, pixelCount);
  const windowBinCount = chooseWindowBinCount(view.region, pixelCount, view.smoothingBinCount);
  const windowByPixel = binByPixel.map((bin) => bin >= 0 && findBinWindow(bin, windowBinCount));
  return { pixelCount, binByPixel, windowByPixel, pixelScale: createScale(view.region, [0, pixelCount]) };
}

/** Return the Calls of `cell` that the current layer displays. The layers of measured values display none. */
function getLayerCalls(cell) {
  if (view.layer === "reads" || view.layer === "baf") return [];
  return view.layer === "alleles" ? getAllelicCalls(cell) : getCellCalls(cell);
}

/** Return the Call in each pixel, or undefined. An amplification overwrites lower calls, so that a short one shows. */
function mapPixelsToCalls(calls, { binByPixel, pixelScale }) {
  let callIndex = 0;
  const callByPixel = binByPixel.map((bin) => {
    while (calls[callIndex]?.stopBin <= bin) callIndex++;
    return bin >= 0 && calls[callIndex]?.firstBin <= bin ? calls[callIndex] : undefined;
  });
  if (view.layer !== "calls") return callByPixel;
  for (const call of calls.filter(({ state }) => state >= heatmap.minAmplificationCopies)) {
    const center = Math.floor(pixelScale(getMidpoint(getRegion(call))));
    for (let pixel = center - AMPLIFICATION_RADIUS_PIXELS; pixel <= center + AMPLIFICATION_RADIUS_PIXELS; pixel++) {
      const hasHigherCall = callByPixel[pixel]?.state > call.state;
      if (binByPixel[pixel] >= 0 && !hasHigherCall) callByPixel[pixel] = call;
    }
  }
  return callByPixel;
}

/**
 * Return the index in the layer's legend of each pixel of `row`, or -1 for a blank pixel.
 *
 * In the layer of calls, a cell that has none is drawn from its measured copies.
 */
function computeRowColorIndices(row, pixelGrid) {
  if (view.layer === "baf") {
    const readBaf = createBafReader(row);
    return pixelGrid.binByPixel.map((bin) => getBafColorIndex(readBaf(bin)));
  }
  const calls = getLayerCalls(heatmap.rowCells[row]);
  if (view.layer === "alleles") {
    return mapPixelsToCalls(calls, pixelGrid).map((call) => (call ? getAllelicColorIndex(call) : -1));
  }
  if (calls.length)
    return mapPixelsToCalls(calls, pixelGrid).map((call) => (call ? getStateColorIndex(call.state) : -1));
  const readCopies = createRowCopyReader(row);
  return pixelGrid.windowByPixel.map((binWindow) =>
    binWindow ? getStateColorIndex(averageWindow(binWindow, readCopies)) : -1,
  );
}

/** Return the [label, color] entries of the current layer's legend. */
function getLayerLegend() {
  if (view.layer === "alleles") return PAYLOAD.allelicStateColors;
  if (view.layer === "baf") return PAYLOAD.baf.colors;
  return PAYLOAD.stateColors.map(({ label, color }) => [label, color]);
}

/** Return the opaque [r, g, b, a] bytes of a colour written as "#RRGGBB". */
function parseHexColor(color) {
  return [1, 3, 5].map((offset) => parseInt(color.slice(offset, offset + 2), 16)).concat(255);
}

/**
 * Return an SVG image of the rows in view, `pixelCount` wide and stretched to the box in `attributes`.
 *
 * `getColorIndices(row)` returns each pixel's index in `legendEntries`, or -1 for a transparent pixel.
 */
function createRowImage(attributes, pixelCount, legendEntries, getColorIndices) {
  const [firstRow, stopRow] = view.rowRange;
  const imageData = new ImageData(pixelCount, stopRow - firstRow);
  const colorBytes = Uint8Array.from(legendEntries.flatMap(([, color]) => parseHexColor(color)));
  const [colors, pixels] = [new Uint32Array(colorBytes.buffer), new Uint32Array(imageData.data.buffer)];
  for (let row = firstRow; row < stopRow; row++) {
    if (heatmap.rowCells[row] < 0) continue;
    const rowOffset = (row - firstRow) * pixelCount;
    getColorIndices(row).forEach((index, pixel) => (pixels[rowOffset + pixel] = index < 0 ? 0 : colors[index]));
  }
  const canvas = createHtml("canvas", { width: pixelCount, height: stopRow - firstRow });
  canvas.getContext("2d").putImageData(imageData, 0, 0);
  const nearestNeighborScaling = { preserveAspectRatio: "none", style: "image-rendering: pixelated" };
  return createSvg("image", { ...attributes, ...nearestNeighborScaling, href: canvas.toDataURL() });
}

/** Return the tooltip lines for a `pixel` of heatmap `row`: the cell, the region, the call and the measured values. */
function getHeatmapTooltipLines(row, pixel, pixelGrid) {
  const cell = heatmap.rowCells[row] ?? -1;
  if (cell < 0) return [];
  const cellLines = [cells.names[cell], formatCellSummary(cell)];
  const pixelBin = pixelGrid.binByPixel[pixel] ?? -1;
  if (pixelBin < 0) return [...cellLines, formatMeasuredCopies(NaN)];
  // A widened amplification may not contain the pixel's bin, so the tooltip describes its nearest bin.
  const displayedCall = mapPixelsToCalls(getLayerCalls(cell), pixelGrid)[pixel];
  const bin = displayedCall ? clamp(pixelBin, displayedCall.firstBin, displayedCall.stopBin - 1) : pixelBin;
  const call = displayedCall ?? findCall(getCellCalls(cell), bin);
  const binWindow = displayedCall ? findBinWindow(bin, BINS_PER_COLUMN) : pixelGrid.windowByPixel[pixel];
  const measuredLine = formatMeasuredCopies(averageWindow(binWindow, createRowCopyReader(row)));
  const callLine = call && `Called: ${formatCall(call)}`;
  const bafLine = PAYLOAD.baf && formatMeasuredBaf(createBafReader(row)(bin));
  return [...cellLines, formatRegion(getRegion(binWindow)), callLine, measuredLine, bafLine];
}
