/**
 * @file Conversions between axis positions, contigs, bins and columns, and the drawing of the genome axis.
 *
 * An axis position counts bases along the concatenated contigs, and a region is an Interval of them.
 * A column is BINS_PER_COLUMN adjacent bins of one contig: the resolution of the measured copies.
 */

/** @typedef {{firstBin: number, stopBin: number}} BinRange Adjacent bins; `stopBin` is exclusive. */
/** @typedef {BinRange & {firstColumn: number, lastColumn: number}} BinWindow Bins that are averaged for display. */

const { contigs } = PAYLOAD;
const bins = { ...decodeIntervals(PAYLOAD.bins), isMasked: PAYLOAD.bins.isMasked, count: PAYLOAD.bins.isMasked.length };
const WHOLE_GENOME = [0, contigs.at(-1).right];
const BINS_PER_COLUMN = PAYLOAD.heatmap.binsPerColumn;
const BASES_PER_MEGABASE = 1e6;
const AXIS_HEIGHT_PIXELS = 36; // two lines of labels
const MAX_TICKED_CONTIG_COUNT = 3; // with more contigs in view, the axis shows their names and no positions
const MEGABASE_TICK_SPACING_PIXELS = 70;
const CONTIG_END_MARGIN_PIXELS = 24; // has no tick, whose label would overlap the first of the next contig

let columnCount = 0;
contigs.forEach((contig, index) => {
  contig.firstBin = contigs[index - 1]?.stopBin ?? 0;
  contig.stopBin = contig.firstBin + contig.binCount;
  contig.firstColumn = columnCount;
  columnCount += Math.ceil(contig.binCount / BINS_PER_COLUMN);
});

/** Return the contig that contains the axis `position`, or the last contig for a position beyond the axis. */
function findContig(position) {
  return contigs[findPartitionPoint(contigs.length - 1, (index) => contigs[index].right > position)];
}

/** Return the contig that contains `bin`. */
function findBinContig(bin) {
  return findContig(bins.left[bin]);
}

/** Return the index of the first bin that ends after the axis `position`. */
function findNextBin(position) {
  return findPartitionPoint(bins.count, (bin) => bins.right[bin] > position);
}

/** Return the region that a BinRange covers. */
function getRegion({ firstBin, stopBin }) {
  return [bins.left[firstBin], bins.right[stopBin - 1]];
}

/** Return the BinRange that overlaps a region. */
function findBinRange([left, right]) {
  return { firstBin: findNextBin(left), stopBin: findPartitionPoint(bins.count, (bin) => bins.left[bin] >= right) };
}

/** Return the first unmasked bin in each of `pixelCount` equal parts of `region`, or -1 where there is none. */
function mapPixelsToBins(region, pixelCount) {
  const getPosition = createScale([0, pixelCount], region);
  let bin = findNextBin(region[0]);
  return createIndices(pixelCount).map((pixel) => {
    while (bin < bins.count && (bins.isMasked[bin] || bins.right[bin] <= getPosition(pixel))) bin++;
    return bins.left[bin] < getPosition(pixel + 1) ? bin : -1;
  });
}

/** Return the BinWindow that contains `bin`, when its contig is tiled with windows of `windowBinCount` bins. */
function findBinWindow(bin, windowBinCount) {
  const contig = findBinContig(bin);
  const firstBin = bin - ((bin - contig.firstBin) % windowBinCount);
  const stopBin = Math.min(firstBin + windowBinCount, contig.stopBin);
  const getColumn = (index) => contig.firstColumn + Math.floor((index - contig.firstBin) / BINS_PER_COLUMN);
  return { firstBin, stopBin, firstColumn: getColumn(firstBin), lastColumn: getColumn(stopBin - 1) };
}

/** Return the bins per window: those of one pixel, rounded up to whole columns, or `smoothingBinCount` if larger. */
function chooseWindowBinCount(region, pixelCount, smoothingBinCount) {
  const { firstBin, stopBin } = findBinRange(region);
  const columnsPerPixel = Math.ceil((stopBin - firstBin) / pixelCount / BINS_PER_COLUMN);
  return Math.max(smoothingBinCount, BINS_PER_COLUMN * columnsPerPixel);
}

/** Return the mean of `readCopies(column)` over a BinWindow. NaN values are skipped; the mean of none is NaN. */
function averageWindow({ firstColumn, lastColumn }, readCopies) {
  let sum = 0;
  let count = 0;
  for (let column = firstColumn; column <= lastColumn; column++) {
    const copies = readCopies(column);
    if (!Number.isNaN(copies)) {
      sum += copies;
      count++;
    }
  }
  return sum / count;
}

/** Return a region in 1-based inclusive coordinates, such as "2:1,001–5,000". */
function formatRegion([left, right]) {
  const [firstContig, lastContig] = [findContig(left), findContig(right - 1)];
  const start = `${firstContig.name}:${formatNumber(left + 1 - firstContig.offset)}`;
  const end = formatNumber(right - lastContig.offset);
  return firstContig === lastContig ? `${start}–${end}` : `${start} – ${lastContig.name}:${end}`;
}

/** Return a region extended within its contig: on each side by its length, or by a tenth of the contig if larger. */
function addFlanks([left, right]) {
  const contig = findContig(left);
  const flankLength = Math.max(right - left, (contig.right - contig.left) / 10);
  return [Math.max(left - flankLength, contig.left), Math.min(right + flankLength, contig.right)];
}

/** Return vertical lines from `top` to `bottom` between the contigs in view. */
function createContigSeparators(xScale, top, bottom, color) {
  const isVisible = (position) => position > xScale.domainStart && position < xScale.domainEnd;
  const lines = PAYLOAD.contigSeparators.filter(isVisible).map((position) => `M${xScale(position)} ${top}V${bottom}`);
  return createStroke(lines.join(""), color, 0.6);
}

/**
 * Return the genome axis on the pixel row `y`, with two lines of labels.
 *
 * A contig's name goes on the first line that has space for it. With few contigs in view, line 0 has positions in Mb.
 */
function createGenomeAxis(xScale, y) {
  const { domainStart, domainEnd } = xScale;
  const visibleContigs = contigs.filter(({ left, right }) => right > domainStart && left < domainEnd);
  const hasTicks = visibleContigs.length <= MAX_TICKED_CONTIG_COUNT;
  const ticks = hasTicks
    ? visibleContigs.flatMap((contig) => computeMegabaseTicks(xScale, contig, visibleContigs.length > 1))
    : [];
  const children = createBottomAxis(xScale, y, ticks);
  const nextFreeX = [hasTicks ? Infinity : 0, 0]; // of each line
  for (const contig of visibleContigs) {
    const name = contig.name.replace(/^chr/, "");
    const label = hasTicks ? `Chromosome ${name} (Mb)` : name;
    const halfWidth = measureTextWidth(label) / 2;
    const visibleRegion = [Math.max(contig.left, domainStart), Math.min(contig.right, domainEnd)];
    const centerX = Math.min(xScale(getMidpoint(visibleRegion)), hasTicks ? xScale.rangeEnd - halfWidth : Infinity);
    const line = nextFreeX.findIndex((freeX) => centerX - halfWidth >= freeX);
    if (line < 0) continue;
    nextFreeX[line] = centerX + halfWidth + 3;
    children.push(createText(centerX, y + 12 + line * LINE_HEIGHT_PIXELS, label, { "text-anchor": "middle" }));
  }
  return createSvg("g", { class: "genome-axis" }, children);
}

/** Return the visible ticks of one contig, as [axis position, label in Mb]. */
function computeMegabaseTicks(xScale, { left, right, offset }, hasVisibleNeighbor) {
  const limits = [xScale.domainStart, xScale.domainEnd].map((position) => (position - offset) / BASES_PER_MEGABASE);
  const megabases = computeTicks(...limits, getRangeLength(xScale) / MEGABASE_TICK_SPACING_PIXELS);
  const needsMargin = hasVisibleNeighbor && right < xScale.domainEnd;
  const maxPosition = needsMargin ? xScale.invert(xScale(right) - CONTIG_END_MARGIN_PIXELS) : right;
  const ticks = megabases.map((value) => [offset + value * BASES_PER_MEGABASE, `${value}`]);
  return ticks.filter(([position]) => position >= left && position <= maxPosition);
}
