/** @file The measured B allele fraction (BAF) of the heatmap's cells. `PAYLOAD.baf` is null if the fit has none. */

const BAF_PANEL_HEIGHT_PIXELS = 90;

/** Return a function from a bin to the measured BAF in heatmap `row`, which is NaN where there are no reads. */
function createBafReader(row) {
  const { codes, maxCode, columnCount, binColumns } = PAYLOAD.baf;
  return (bin) => {
    const code = binColumns[bin] >= 0 ? codes[row * columnCount + binColumns[bin]] : -1;
    return code < 0 ? NaN : code / maxCode;
  };
}

/** Return the index of `baf` in PAYLOAD.baf.colors, or -1 for NaN. */
function getBafColorIndex(baf) {
  return Number.isNaN(baf) ? -1 : Math.round(baf * (PAYLOAD.baf.colors.length - 1));
}

/** Return the tooltip text for a measured `baf`, or false for NaN. */
function formatMeasuredBaf(baf) {
  return !Number.isNaN(baf) && `Measured BAF: ${formatNumber(baf, 2)}`;
}

/** Return a panel between two pixel rows, with dots for the measured BAF and lines for the BAF that `calls` imply. */
function createBafPanel(readBaf, calls, xScale, [top, bottom]) {
  const yScale = createScale([-0.08, 1.08], [bottom, top]);
  const { firstBin, stopBin } = findBinRange(view.region);
  const binsByColumn = Map.groupBy(
    createIndices(stopBin - firstBin)
      .map((offset) => firstBin + offset)
      .filter((bin) => !Number.isNaN(readBaf(bin))),
    (bin) => PAYLOAD.baf.binColumns[bin],
  );
  const points = [...binsByColumn.values()].map((columnBins) => {
    const position = getMidpoint([bins.left[columnBins[0]], bins.right[columnBins.at(-1)]]);
    return [clampToRange(xScale(position), xScale), yScale(readBaf(columnBins[0]))];
  });
  const bafCalls = calls
    .filter(({ state }) => state > 0)
    .map((call) => ({ ...call, state: 1 - call.alleleCopies / call.state }));
  const ticks = [0, 0.5, 1].map((value) => [value, `${value}`]);
  return createSvg("g", { class: "baf-panel" }, [
    createLeftAxis(xScale, yScale, ticks, "BAF"),
    createContigSeparators(xScale, top, bottom, FAINT_COLOR),
    createDots(points, MEASURED_POINT_COLOR, 4),
    createCallLines(bafCalls, xScale, yScale, TEXT_COLOR, 2),
  ]);
}
