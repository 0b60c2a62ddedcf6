/** @file Plots the copy number of a clone or a cell along the genome. `maxCopies` is the upper limit of a y axis. */

const MEASURED_POINT_COLOR = "#9db2c9";
const CLONE_CALL_COLOR = "#f6c667";
const MAX_UNCLIPPED_COPIES = 11; // a rare state above this is clipped and labelled, as it would compress the y axis
const MAX_CLIPPED_BIN_FRACTION = 0.05; // of the bins in view; a state that is more frequent is not rare
const Y_LIMIT_FACTOR = 1.12; // leaves space for the measured values, which scatter about the highest call
const ALLELE_OFFSETS_PIXELS = [-1.5, 1.5]; // so that the lines of equal alleles do not overlap
const PROFILE_TOP_PIXELS = 22; // space for the heading
const CLONE_PROFILE_HEIGHT_PIXELS = 150;
const ALLELE_PANEL_HEIGHT_PIXELS = 90;

/** Return `calls` cropped to the region in view, and split at masked bins and gaps. */
function getVisibleCalls(calls) {
  const { firstBin, stopBin } = findBinRange(view.region);
  const overlappingCalls = calls.filter((call) => call.stopBin > firstBin && call.firstBin < stopBin);
  const cropCall = (call) => ({
    ...call,
    firstBin: Math.max(call.firstBin, firstBin),
    stopBin: Math.min(call.stopBin, stopBin),
  });
  return splitCallsAtGaps(overlappingCalls.map(cropCall));
}

/** Return a y limit, of at least 4 copies, that shows all of `calls` except rare states above MAX_UNCLIPPED_COPIES. */
function chooseMaxCopies(calls) {
  const sortedCalls = calls.toSorted((a, b) => a.state - b.state);
  const cumulativeBinCounts = computeCumulativeSums(sortedCalls.map(({ firstBin, stopBin }) => stopBin - firstBin));
  const quantileBinCount = (1 - MAX_CLIPPED_BIN_FRACTION) * cumulativeBinCounts.at(-1);
  const quantileState = sortedCalls[cumulativeBinCounts.findIndex((count) => count >= quantileBinCount)]?.state ?? 0;
  const stateLimit = Math.max(MAX_UNCLIPPED_COPIES, quantileState);
  const maxUnclippedState = sortedCalls.findLast(({ state }) => state <= stateLimit)?.state ?? 0;
  return Math.floor(Y_LIMIT_FACTOR * Math.max(3, maxUnclippedState)) + 1;
}

/** Return a horizontal line for each of `calls`, on the pixel row `getY(call.state)`. */
function createCallLines(calls, xScale, getY, color, width, attributes) {
  const lines = calls.map((call) => {
    const [left, right] = getRegion(call).map((position) => clampToRange(xScale(position), xScale).toFixed(1));
    return `M${left} ${getY(call.state)}H${right}`;
  });
  return createStroke(lines.join(""), color, width, attributes);
}

/** Return a triangle and a label for the highest call of each run of consecutive calls above `maxCopies`. */
function createClippedPeakMarkers(calls, xScale, yScale, maxCopies) {
  const peaks = [];
  calls.forEach((call, index) => {
    if (call.state <= maxCopies) return;
    const isPreviousClipped = calls[index - 1]?.state > maxCopies;
    if (!isPreviousClipped) peaks.push(call);
    else if (call.state > peaks.at(-1).state) peaks[peaks.length - 1] = call;
  });
  return peaks.map((call) => {
    const [x, y] = [clampToRange(xScale(getMidpoint(getRegion(call))), xScale), yScale(maxCopies)];
    return [
      createSymbols([[x, y]], "triangleUp", TEXT_COLOR),
      createText(x + 6, y, `${call.state}`, { class: "peak-label" }),
    ];
  });
}

/** Return a dot for the mean measured copies of each window in view, or a triangle where they exceed `maxCopies`. */
function createMeasuredPoints(readCopies, windowBinCount, xScale, yScale, maxCopies) {
  const [points, clippedPoints] = [[], []];
  const { firstBin, stopBin } = findBinRange(view.region);
  let bin = firstBin;
  while (bin < stopBin) {
    const binWindow = findBinWindow(bin, windowBinCount);
    const copies = averageWindow(binWindow, readCopies);
    const x = clampToRange(xScale(getMidpoint(getRegion(binWindow))), xScale);
    if (copies > maxCopies) clippedPoints.push([x, yScale(maxCopies)]);
    else if (!Number.isNaN(copies)) points.push([x, yScale(copies)]);
    bin = binWindow.stopBin;
  }
  return [
    createDots(points, MEASURED_POINT_COLOR, 4),
    createSymbols(clippedPoints, "triangleUp", MEASURED_POINT_COLOR),
  ];
}

/** Return the `yScale` and the `axes` of a panel between two pixel rows, padded beyond 0 and `maxCopies`. */
function createCopyNumberPanel(xScale, [top, bottom], maxCopies, axisTitle) {
  const yScale = createScale([-0.06 * maxCopies - 0.2, 1.06 * maxCopies + 0.2], [bottom, top]);
  const ticks = computeTicks(0, maxCopies, (bottom - top) / 20, 1).map((value) => [value, `${value}`]);
  const axes = [
    createLeftAxis(xScale, yScale, ticks, axisTitle),
    createContigSeparators(xScale, top, bottom, FAINT_COLOR),
  ];
  return { yScale, axes };
}

/** Return a panel in the vertical `pixelRange`, with a line for the copies of each of the two alleles of `calls`. */
function createAllelePanel(calls, xScale, pixelRange) {
  const callsByAllele = [
    calls.map((call) => ({ ...call, state: call.alleleCopies })),
    calls.map((call) => ({ ...call, state: call.state - call.alleleCopies })),
  ];
  const maxCopies = chooseMaxCopies(callsByAllele.flat());
  const { yScale, axes } = createCopyNumberPanel(xScale, pixelRange, maxCopies, "Alleles");
  const lines = callsByAllele.map((alleleCalls, index) => {
    const getY = (state) => yScale(Math.min(state, maxCopies)) + ALLELE_OFFSETS_PIXELS[index];
    return createCallLines(alleleCalls, xScale, getY, PAYLOAD.alleles[index].color, 2);
  });
  return [axes, lines];
}

/**
 * Replace the contents of `container` with a profile of the region in view.
 *
 * @param {HTMLElement} container
 * @param {object} profile
 * @param {string} profile.heading
 * @param {Function | false} profile.readCopies Returns the measured copies of a column; false if the page lacks them.
 * @param {Function | false} [profile.readBaf] Returns the measured BAF of a bin.
 * @param {Call[]} profile.calls
 * @param {{name: string, calls: Call[]}} [profile.clone] A cell's clone, which is drawn behind the cell's calls.
 * @param {number} profile.height The pixel row where the panel of total copies ends.
 */
function renderProfile(container, { heading, readCopies, readBaf, calls, clone, height }) {
  const width = getFigureWidth(container);
  const xScale = createScale(view.region, [40, width - 22]);
  const windowBinCount = chooseWindowBinCount(view.region, getRangeLength(xScale), view.smoothingBinCount);
  const cloneCalls = clone?.calls ?? [];
  const [visibleCalls, visibleCloneCalls] = [getVisibleCalls(calls), getVisibleCalls(cloneCalls)];
  const maxCopies = chooseMaxCopies([...visibleCalls, ...visibleCloneCalls]);
  const unclippedCalls = visibleCalls.filter(({ state }) => state <= maxCopies);
  const allelicCalls = visibleCalls.filter(hasAlleles);
  const { yScale, axes } = createCopyNumberPanel(xScale, [PROFILE_TOP_PIXELS, height], maxCopies, "Copies");
  const getClippedY = (state) => yScale(Math.min(state, maxCopies));
  const alleleBottom = height + (allelicCalls.length ? ALLELE_PANEL_HEIGHT_PIXELS : 0);
  const bottom = alleleBottom + (readBaf ? BAF_PANEL_HEIGHT_PIXELS : 0);

  const legendEntries = [
    readCopies && ["Measured", MEASURED_POINT_COLOR],
    calls.length && ["Called", TEXT_COLOR],
    clone && [`Calls of clone ${clone.name}`, CLONE_CALL_COLOR],
    ...(allelicCalls.length ? PAYLOAD.alleles.map(({ label, color }) => [label, color]) : []),
  ];
  const legend = createLegend([["", legendEntries.filter(Boolean)]], bottom + AXIS_HEIGHT_PIXELS - 4, width);
  const figure = createFigure(width, legend.bottom, heading, [
    createText(2, 10, truncateText(heading, width / BOLD_WIDTH_FACTOR), { "font-weight": "bold" }),
    axes,
    clone && createCallLines(visibleCloneCalls, xScale, getClippedY, CLONE_CALL_COLOR, 8),
    readCopies && createMeasuredPoints(readCopies, windowBinCount, xScale, yScale, maxCopies),
    createCallLines(unclippedCalls, xScale, yScale, TEXT_COLOR, 2, { class: "call-lines" }),
    createClippedPeakMarkers(visibleCalls, xScale, yScale, maxCopies),
    allelicCalls.length && createAllelePanel(allelicCalls, xScale, [height + 8, alleleBottom]),
    readBaf && createBafPanel(readBaf, allelicCalls, xScale, [alleleBottom + 8, bottom]),
    createGeneMarker(xScale, PROFILE_TOP_PIXELS + 6, bottom),
    createGenomeAxis(xScale, bottom),
    legend.element,
  ]);

  /** Return the region, the calls and the measured values at the pixel column `x`. */
  function getTooltipLines(x) {
    const bin = Math.min(findNextBin(xScale.invert(x)), bins.count - 1);
    const binWindow = findBinWindow(bin, windowBinCount);
    const [call, cloneCall] = [findCall(calls, bin), findCall(cloneCalls, bin)];
    return [
      formatRegion(getRegion(binWindow)),
      call && `Called: ${formatCall(call)}`,
      cloneCall && `${clone.name}: ${formatCall(cloneCall)}`,
      readCopies && formatMeasuredCopies(averageWindow(binWindow, readCopies)),
      readBaf && formatMeasuredBaf(readBaf(bin)),
    ];
  }
  setChildren(container, addPointerHandlers(figure, { xScale, top: PROFILE_TOP_PIXELS, bottom, getTooltipLines }));
}

/** Render the profile of every clone. Their containers are in the order of `clones`. */
function renderCloneProfiles() {
  queryElements(".clone-profile").forEach((container, cloneIndex) =>
    renderProfile(container, {
      heading: container.dataset.heading,
      readCopies: createCloneCopyReader(cloneIndex),
      calls: getGroupCalls(groups.indexOf(clones[cloneIndex])),
      height: CLONE_PROFILE_HEIGHT_PIXELS,
    }),
  );
}

registerRenderer(["region", "smoothingBinCount", "selectedGene"], renderCloneProfiles);
