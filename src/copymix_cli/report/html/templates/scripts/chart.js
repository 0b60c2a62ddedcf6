/** @file Renders charts with two linear axes from declarative specifications, most of which charts.py builds. */

/**
 * @typedef {object} AxisSpec
 * @property {string} [title]
 * @property {[number, number]} [domain] Defaults to the extent of the marks, with padding.
 * @property {[number, string][]} [ticks] Values and labels. Defaults to round numbers.
 * @property {boolean} [hasIntegerTicks]
 *
 * @typedef {object} MarkSpec May have the further options that its entry in MARK_BUILDERS reads.
 * @property {string} type A key of MARK_BUILDERS.
 * @property {number[]} x
 * @property {number[]} y
 * @property {string} color
 * @property {string[]} [texts] The text of each label, or the tooltip of each point.
 * @property {number[]} [cellIndices] The cell that a click on each point selects.
 * @property {number[]} [groupIndices] The group that a click on each label, or on the only point, selects.
 *
 * @typedef {object} ChartSpec
 * @property {AxisSpec} x
 * @property {AxisSpec} y
 * @property {MarkSpec[]} marks
 * @property {[string, string][]} [legend] Labels and colours.
 * @property {number} [height] In pixels.
 * @property {number} [minWidth] In pixels.
 */

const MAX_HOVER_DISTANCE_PIXELS = 10;
const DEFAULT_CHART_HEIGHT_PIXELS = 250;
const TICK_SPACING_PIXELS = { x: 80, y: 32 };
const MIN_COMPACT_TICK_VALUE = 1e4; // an axis that reaches it has labels such as "10K"

/** For each type of mark, a function from its pixel positions and its MarkSpec to SVG elements. */
const MARK_BUILDERS = {
  line: (points, { color, width = 1.4 }) => createStroke(formatPolyline(points), color, width),
  area: (points, { color }) => createSvg("path", { d: formatPolyline(points), fill: color, opacity: 0.14 }),
  points: (points, { color, diameter = 6, groupIndices }) =>
    linkToGroup(createDots(points, color, diameter), groupIndices?.[0]),
  diamonds: (points, { color }) => createSymbols(points, "diamond", color),
  labels: createLabelMark,
};

/** Return a label at an offset of (`dx`, `dy`) from each of `points`. Further lines of a label extend upwards. */
function createLabelMark(points, { color, texts, dx = 0, dy = 0, anchor = "start", groupIndices }) {
  const style = { fill: color, "text-anchor": anchor };
  const lineSpacing = LINE_HEIGHT_PIXELS - 2;
  return points.map(([x, y], index) => {
    const linesFromBottom = texts[index].split("\n").reverse();
    const lines = linesFromBottom.map((text, line) => createText(x + dx, y + dy - line * lineSpacing, text, style));
    return lines.map((line) => linkToGroup(line, groupIndices?.[index]));
  });
}

/** Return the `domain` and `ticks` of the axis "x" or "y", with defaults for those that its AxisSpec omits. */
function resolveAxis(chart, axisName, lengthPixels) {
  const values = chart.marks
    .flatMap((mark) => mark[axisName])
    .filter(Number.isFinite)
    .sort(compareNumbers);
  const padding = (values.at(-1) - values[0]) / 20 || 1;
  const { domain = [values[0] - padding, values.at(-1) + padding], hasIntegerTicks, ticks } = chart[axisName];
  if (ticks) return { domain, ticks };
  const notation = Math.max(...domain.map(Math.abs)) < MIN_COMPACT_TICK_VALUE ? "standard" : "compact";
  const tickValues = computeTicks(...domain, lengthPixels / TICK_SPACING_PIXELS[axisName], hasIntegerTicks ? 1 : 0);
  const { format } = new Intl.NumberFormat("en", { notation, maximumSignificantDigits: 6, signDisplay: "negative" });
  return { domain, ticks: tickValues.map((value) => [value, format(value)]) };
}

/** Return the `elements` and `bottom` of the x axis on the pixel row `y`. Labels that would overlap are rotated. */
function createChartXAxis(xScale, y, ticks, axisTitle) {
  const maxLabelWidth = measureMaxTextWidth(ticks.map(([, label]) => label));
  if (maxLabelWidth * ticks.length > getRangeLength(xScale)) {
    const labels = ticks.map(([value, label]) => createVerticalText(xScale(value), y + 6, label, "end"));
    return { elements: [createBottomAxis(xScale, y, []), labels], bottom: y + maxLabelWidth + 8 };
  }
  const centerX = getMidpoint([xScale.rangeStart, xScale.rangeEnd]);
  const titleText = axisTitle && createText(centerX, y + 30, axisTitle, { "text-anchor": "middle" });
  return { elements: [createBottomAxis(xScale, y, ticks), titleText], bottom: y + (axisTitle ? 38 : 22) };
}

/** Show the tooltip of the point nearest to the pointer, and select its cell on a click. */
function addPointTooltips(figure, marks, getPoints) {
  const marksWithTooltips = marks.filter(({ type, texts }) => type === "points" && texts);
  const targets = marksWithTooltips.flatMap((mark) =>
    getPoints(mark).map(([x, y], index) => ({ x, y, text: mark.texts[index], cell: mark.cellIndices?.[index] })),
  );

  /** Return the nearest target within MAX_HOVER_DISTANCE_PIXELS of the pointer, or undefined. */
  function findNearestTarget(event) {
    const [pointerX, pointerY] = getPointerPosition(figure, event);
    const getDistance = ({ x, y }) => Math.hypot(x - pointerX, y - pointerY);
    const nearbyTargets = targets.filter((target) => getDistance(target) < MAX_HOVER_DISTANCE_PIXELS);
    return nearbyTargets.sort((a, b) => getDistance(a) - getDistance(b))[0];
  }

  figure.onpointermove = (event) => showTooltip([findNearestTarget(event)?.text], event);
  figure.onpointerleave = hideTooltip;
  figure.onclick = (event) => {
    const cell = findNearestTarget(event)?.cell;
    if (cell !== undefined) selectCell(cell);
  };
}

/** Replace the contents of `container` with the ChartSpec `chart`. A container without a width is skipped. */
function renderChart(container, chart) {
  if (!container.clientWidth) return;
  const width = Math.max(getFigureWidth(container), chart.minWidth ?? 0);
  const height = chart.height ?? DEFAULT_CHART_HEIGHT_PIXELS;
  const [xAxis, yAxis] = [resolveAxis(chart, "x", width), resolveAxis(chart, "y", height)];

  // Labels without an anchor extend to the right of their points, so they need a margin.
  const startAnchoredMarks = chart.marks.filter(({ type, anchor }) => type === "labels" && !anchor);
  const labelMargin = Math.min(measureMaxTextWidth(startAnchoredMarks.flatMap(({ texts }) => texts)), width / 2);
  const left = yAxis.ticks.length ? 28 + measureMaxTextWidth(yAxis.ticks.map(([, label]) => label)) : 12;
  const xScale = createScale(xAxis.domain, [left, width - 16 - labelMargin]);
  const yScale = createScale(yAxis.domain, [height - 40, 10]);
  const getPoints = (mark) => mark.x.map((value, index) => [xScale(value), yScale(mark.y[index])]);

  const bottomAxis = createChartXAxis(xScale, yScale.rangeStart, xAxis.ticks, chart.x.title);
  const legend = createLegend([["", chart.legend ?? []]], bottomAxis.bottom, width);
  const figure = createFigure(width, legend.bottom, chart.y.title ?? chart.x.title, [
    createLeftAxis(xScale, yScale, yAxis.ticks, chart.y.title),
    bottomAxis.elements,
    chart.marks.map((mark) => MARK_BUILDERS[mark.type](getPoints(mark), mark)),
    legend.element,
  ]);
  addPointTooltips(figure, chart.marks, getPoints);
  setChildren(container, figure);
}

/** Render each chart of the payload in the element whose `data-chart` names it. */
function renderPayloadCharts() {
  for (const container of queryElements("[data-chart]"))
    renderChart(container, PAYLOAD.charts[container.dataset.chart]);
}

registerRenderer([], renderPayloadCharts);
// A chart in a closed `details` element may have had no width.
for (const details of queryElements("details")) details.ontoggle = renderPayloadCharts;
