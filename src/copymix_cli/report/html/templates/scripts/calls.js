/**
 * @file Access to the calls and measured copies of cells and groups, with their colours and text.
 *
 * A group is a clone or a subclone. Variables named `cell`, `row`, `bin` and `column` are indices.
 */

/**
 * @typedef {object} Call A run of bins with one copy number.
 * @property {number} firstBin
 * @property {number} stopBin Exclusive.
 * @property {number} state The total copy number.
 * @property {number} alleleCopies The copies of haplotype A, or of the major allele if unphased; -1 if unknown.
 * @property {boolean} isHemizygous Whether the germline has one haplotype at the run's middle, as on a male's X.
 */

const { cells, groups, heatmap } = PAYLOAD;
const clones = groups.filter((group) => group.depth === 0);
const rowByCell = new Map(Array.from(heatmap.rowCells, (cell, row) => [cell, row]));
const COLOR_INDEX_BY_STATE = createIndices(PAYLOAD.stateLowerBounds.at(-1) + 1).map((state) =>
  PAYLOAD.stateLowerBounds.findLastIndex((lowerBound) => lowerBound <= state),
);

/** Return a function from the index of a profile to its Calls, given the runs that call_runs.py encoded. */
function createCallReader({ runCounts, firstBins, stopBins, states, alleleCopies }) {
  const stopRuns = computeCumulativeSums(runCounts);
  const readCall = (run) => ({
    firstBin: firstBins[run],
    stopBin: stopBins[run],
    state: states[run],
    alleleCopies: alleleCopies[run],
    isHemizygous: Boolean(PAYLOAD.bins.isHemizygous[Math.floor((firstBins[run] + stopBins[run] - 1) / 2)]),
  });
  return (profile) => {
    const firstRun = stopRuns[profile] - runCounts[profile];
    return createIndices(runCounts[profile]).map((offset) => readCall(firstRun + offset));
  };
}

const getCellCalls = createCallReader(cells.calls);
const getGroupCalls = createCallReader(PAYLOAD.groupCalls);
const getFounderCalls = createCallReader(PAYLOAD.founderCalls); // by clone index

/** Return the Calls of `cell`, or those of its group if the fit did not call single cells. */
function getAllelicCalls(cell) {
  return PAYLOAD.hasCellCalls ? getCellCalls(cell) : getGroupCalls(cells.groupIndices[cell]);
}

/** Return the one of the sorted `calls` that contains `bin`, or undefined if the bin is masked or has no call. */
function findCall(calls, bin) {
  const call = calls[findPartitionPoint(calls.length, (index) => calls[index].stopBin > bin)];
  return call?.firstBin <= bin && !bins.isMasked[bin] ? call : undefined;
}

/** Return `calls`, split wherever a bin is masked or consecutive bins leave a gap. */
function splitCallsAtGaps(calls) {
  const splitCalls = [];
  for (const call of calls) {
    for (let bin = call.firstBin; bin < call.stopBin; bin++) {
      if (bins.isMasked[bin]) continue;
      const isAfterGap = bins.isMasked[bin - 1] || bins.left[bin] > bins.right[bin - 1];
      if (bin === call.firstBin || isAfterGap) splitCalls.push({ ...call, firstBin: bin });
      splitCalls.at(-1).stopBin = bin + 1;
    }
  }
  return splitCalls;
}

/** Return a function from a column to the measured copies in heatmap `row`. Code 0 is a missing value, read as NaN. */
function createRowCopyReader(row) {
  return (column) => ((heatmap.copyCodes[row * columnCount + column] || NaN) - 1) / heatmap.codesPerCopy;
}

/** Return a function from a column to the mean measured copies of a clone. */
function createCloneCopyReader(cloneIndex) {
  return (column) => PAYLOAD.cloneCopies[cloneIndex * columnCount + column];
}

/** Return the index in PAYLOAD.stateColors of the rounded `copies`, or -1 for NaN. */
function getStateColorIndex(copies) {
  return COLOR_INDEX_BY_STATE[Math.min(Math.round(copies), COLOR_INDEX_BY_STATE.length - 1)] ?? -1;
}

/** Return the index in PAYLOAD.allelicStateColors of a Call, or -1 if its alleles are unknown. */
function getAllelicColorIndex({ state, alleleCopies: a }) {
  if (a < 0) return -1;
  const b = state - a;
  // A only, more A, balanced, more B, B only, no copies.
  return [a > 0 && !b, a > b && b > 0, a === b && a > 0, b > a && a > 0, b > 0 && !a, !state].indexOf(true);
}

/** Test whether the allele copies of a Call are known. */
function hasAlleles({ alleleCopies }) {
  return alleleCopies >= 0;
}

/** Test whether a Call has loss of heterozygosity: at least one copy, and all of one of the germline's two alleles. */
function hasLoh({ state, alleleCopies, isHemizygous }) {
  return !isHemizygous && state > 0 && (alleleCopies === 0 || alleleCopies === state);
}

/** Return the alleles of a Call, such as "A 2, B 1" or "2+0, LOH"; or "" if they are unknown or there are no copies. */
function formatAlleles(call) {
  if (!hasAlleles(call) || !call.state) return "";
  const [a, b] = [call.alleleCopies, call.state - call.alleleCopies];
  const text = PAYLOAD.isPhased ? `A ${a}, B ${b}` : `${a}+${b}`;
  return hasLoh(call) ? `${text}, LOH` : text;
}

/** Return a Call as tooltip text, such as "3 copies (A 2, B 1)". */
function formatCall(call) {
  const alleles = formatAlleles(call);
  const cappedSuffix = call.state === PAYLOAD.maxState ? " or more" : "";
  return `${formatCopies(call.state)}${cappedSuffix}${alleles && ` (${alleles})`}`;
}

/** Return the tooltip text for measured `copies`, which may be NaN. */
function formatMeasuredCopies(copies) {
  return Number.isNaN(copies) ? "Masked or missing" : `Measured: ${formatNumber(copies, 1)} copies`;
}

/** Return a `td` with the copy number and alleles of `call`, in the colour of `colorState`, by default its state. */
function createCallTableCell(call, colorState = call?.state) {
  if (!call || Number.isNaN(call.state)) return createHtml("td", { class: "copy-number" }, "no call");
  const { color, textColor } = PAYLOAD.stateColors[getStateColorIndex(colorState)];
  const attributes = { class: "copy-number", style: `background: ${color}; color: ${textColor}` };
  const alleles = formatAlleles(call);
  return createHtml("td", attributes, `${call.state} `, createHtml("small", {}, alleles && `(${alleles})`));
}
