/** @file The heatmap's left margin: the tree, the row labels, and annotation bars of clones, subclones and tracks. */

/** @typedef {{name: string, rowRange: ?Interval, color?: string, groupIndex: number}} RowBlock Of a group or status. */

const TREE_WIDTH_PIXELS = 90;
const MIN_WIDTH_WITH_TREE_PIXELS = 700; // a narrower figure leaves the tree's space to the heatmap
const LEADER_LINE_WIDTH_PIXELS = 16; // between a label and its rows
const BAR_WIDTH_PIXELS = 13; // includes BAR_GAP_PIXELS
const BAR_GAP_PIXELS = 2;
const WGD_COLOR = "#b30000";
const maxGroupDepth = Math.max(...groups.map((group) => group.depth));

/** Return the pixel Interval of the visible rows of a RowBlock, or undefined if none is visible. */
function getBlockPixelRange({ rowRange }, rowScale) {
  if (!rowRange) return undefined;
  const [firstRow, stopRow] = [Math.max(rowRange[0], rowScale.domainStart), Math.min(rowRange[1], rowScale.domainEnd)];
  return firstRow < stopRow ? [rowScale(firstRow), rowScale(stopRow)] : undefined;
}

/** Return the RowBlock of a group without the rows of its descendants, which follow it in `groups`. */
function getExclusiveBlock({ name, rowRange }, groupIndex) {
  const nextGroup = groups.find((group, index) => index > groupIndex && group.rowRange);
  const stopRow = Math.min(rowRange?.[1], nextGroup?.rowRange[0] ?? Infinity);
  return { name, groupIndex, rowRange: rowRange && [rowRange[0], stopRow] };
}

/** Return the visible RowBlocks to label. If `areRowsZoomed`, a clone is replaced by its groups that fit a label. */
function selectLabeledBlocks(rowScale, areRowsZoomed) {
  const exclusiveBlocks = areRowsZoomed ? groups.map(getExclusiveBlock) : [];
  const canFitLabel = (block) => getLength(getBlockPixelRange(block, rowScale) ?? [0, 0]) >= LINE_HEIGHT_PIXELS;
  const blocks = heatmap.blocks.flatMap((cloneBlock, cloneIndex) => {
    const groupBlocks = exclusiveBlocks.filter(
      (block, index) => groups[index].cloneIndex === cloneIndex && canFitLabel(block),
    );
    return groupBlocks.length ? groupBlocks : [cloneBlock];
  });
  return blocks.filter((block) => getBlockPixelRange(block, rowScale));
}

/** Return the branches and WGD symbols of the clone tree, with its tips on the pixel rows `labelYs`. */
function createMarginTree(labelYs) {
  const { maxDepth, branchLines, wgdPositions } = heatmap.tree;
  const xScale = createScale([0, maxDepth], [4, TREE_WIDTH_PIXELS]);
  // An internal node has a half-integer tip index, and lies between those two tips.
  const getY = (tipIndex) => (labelYs[Math.floor(tipIndex)] + labelYs[Math.ceil(tipIndex)]) / 2;
  const getPoints = ([depths, tipIndices]) => depths.map((depth, index) => [xScale(depth), getY(tipIndices[index])]);
  return [
    createStroke(formatPolyline(getPoints(branchLines)), TEXT_COLOR, 1.2),
    createSymbols(getPoints(wgdPositions), "diamond", WGD_COLOR),
  ];
}

/** Return a rectangle beside the visible rows of a RowBlock, in its colour, or undefined if none is visible. */
function createBlockRect(block, rowScale, left, right) {
  const pixelRange = getBlockPixelRange(block, rowScale);
  const outline = { stroke: "white", "stroke-width": 0.5 };
  const rect = pixelRange && createRect(left, pixelRange[0], right - left, getLength(pixelRange), block.color, outline);
  return linkToGroup(rect, block.groupIndex);
}

/** Return the annotation bars. Each has a `label`, a `width`, and `create(left)`, which returns its elements. */
function buildAnnotationBars(rowScale, isNarrow) {
  const filledWidth = BAR_WIDTH_PIXELS - BAR_GAP_PIXELS;
  const cloneBar = {
    label: "Clone",
    width: BAR_WIDTH_PIXELS,
    create: (left) => heatmap.blocks.map((block) => createBlockRect(block, rowScale, left, left + filledWidth)),
  };

  const subclones = groups.map((group, groupIndex) => ({ ...group, groupIndex })).filter(({ depth }) => depth > 0);
  const subcloneBarWidth = isNarrow ? BAR_WIDTH_PIXELS : 3 * BAR_WIDTH_PIXELS;
  const subcloneFilledWidth = subcloneBarWidth - BAR_GAP_PIXELS;
  const getIndent = ({ depth }) => ((depth - 1) / maxGroupDepth) * subcloneFilledWidth;
  const subcloneBar = {
    label: "Subclone",
    width: subcloneBarWidth,
    create: (left) =>
      subclones.map((group) => createBlockRect(group, rowScale, left + getIndent(group), left + subcloneFilledWidth)),
  };

  const trackBox = { y: rowScale.rangeStart, width: filledWidth, height: getRangeLength(rowScale) };
  const trackBars = heatmap.tracks.map(({ label, legend, codes }) => ({
    label,
    width: BAR_WIDTH_PIXELS,
    create: (left) => createRowImage({ x: left, ...trackBox }, 1, legend, (row) => [codes[row]]),
  }));
  return [cloneBar, ...(subclones.length ? [subcloneBar] : []), ...trackBars];
}

/** Return the margin's `elements`, its `right` edge, whether it `hasTree`, and the `barLabelHeight` below it. */
function createHeatmapMargin(rowScale, figureWidth) {
  const areRowsZoomed = !areEqual(view.rowRange, FULL_EXTENT.rowRange);
  const isNarrow = figureWidth < MIN_WIDTH_WITH_TREE_PIXELS;
  const hasTree = !areRowsZoomed && !isNarrow;
  const blocks = selectLabeledBlocks(rowScale, areRowsZoomed);
  const labels = blocks.map(({ name }) => truncateText(name, figureWidth / 6));
  const blockYs = blocks.map((block) => getMidpoint(getBlockPixelRange(block, rowScale)));
  const labelYs = resolveLabelOverlaps(
    blockYs,
    LINE_HEIGHT_PIXELS,
    rowScale.rangeStart,
    rowScale.rangeEnd + AXIS_HEIGHT_PIXELS,
  );

  let barLeft = (hasTree ? TREE_WIDTH_PIXELS : 0) + measureMaxTextWidth(labels) + LEADER_LINE_WIDTH_PIXELS + 6;
  const labelRight = barLeft - LEADER_LINE_WIDTH_PIXELS;
  const labelTexts = labels.map((label, index) =>
    linkToGroup(createText(labelRight, labelYs[index], label, { "text-anchor": "end" }), blocks[index].groupIndex),
  );
  const leaderLines = blockYs.map((blockY, index) => `M${labelRight + 3} ${labelYs[index]}L${barLeft - 1} ${blockY}`);
  const elements = [
    hasTree && createMarginTree(labelYs),
    createSvg("g", { class: "row-labels" }, labelTexts),
    createStroke(leaderLines.join(""), FAINT_COLOR),
  ];

  const bars = buildAnnotationBars(rowScale, isNarrow);
  for (const { label, width, create } of bars) {
    elements.push(create(barLeft), createVerticalText(barLeft + width / 2 - 1, rowScale.rangeEnd + 5, label, "end"));
    barLeft += width;
  }
  const barLabelHeight = measureMaxTextWidth(bars.map(({ label }) => label)) + 8;
  return { elements, right: Math.ceil(barLeft), hasTree, barLabelHeight };
}
