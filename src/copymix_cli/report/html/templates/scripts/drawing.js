/**
 * @file SVG primitives, scales, axes and legends. Coordinates are pixels.
 *
 * Every style is an attribute and not CSS, so that a saved figure looks the same as on the page.
 */

const MIN_FIGURE_WIDTH_PIXELS = 280; // narrower figures have no space for their axes
const BOLD_WIDTH_FACTOR = 1.1; // the width of bold text, relative to regular text
const GRID_COLOR = "#eceff3";
const SYMBOL_PATHS = {
  square: "m-5.5 -5.5h11v11h-11z",
  diamond: "m0 -5.5l5.5 5.5l-5.5 5.5l-5.5 -5.5z",
  triangleUp: "m0 -4l4 7h-8z",
  triangleDown: "m0 4l4 -7h-8z",
};

const textContext = document.createElement("canvas").getContext("2d");
textContext.font = `${FONT_SIZE_PIXELS}px ${FONT_FAMILY}`;

const measureTextWidth = (text) => textContext.measureText(text).width;
const measureMaxTextWidth = (texts) => Math.max(0, ...texts.map(measureTextWidth));
const getFigureWidth = (container) => Math.max(container.clientWidth, MIN_FIGURE_WIDTH_PIXELS);

/** Return `text`, truncated with an ellipsis if it is wider than `maxWidth`. */
function truncateText(text, maxWidth) {
  if (measureTextWidth(text) <= maxWidth) return text;
  const truncate = (length) => `${text.slice(0, length)}…`;
  const isTooWide = (length) => measureTextWidth(truncate(length)) > maxWidth;
  return truncate(findPartitionPoint(text.length + 1, isTooWide) - 1);
}

/** Return a linear function from the domain to the range. Its properties are the four limits and `invert`. */
function createScale([domainStart, domainEnd], [rangeStart, rangeEnd]) {
  const [domainLength, rangeLength] = [domainEnd - domainStart, rangeEnd - rangeStart];
  const scale = (value) => rangeStart + ((value - domainStart) * rangeLength) / domainLength;
  const invert = (pixel) => domainStart + ((pixel - rangeStart) * domainLength) / rangeLength;
  return Object.assign(scale, { invert, domainStart, domainEnd, rangeStart, rangeEnd });
}

const getRangeLength = (scale) => scale.rangeEnd - scale.rangeStart;
const clampToRange = (pixel, scale) => clamp(pixel, scale.rangeStart, scale.rangeEnd);

/** Return the root `svg` element of a figure, with a white background and the default font. */
function createFigure(width, height, ariaLabel, ...children) {
  const frame = { width, height, viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": ariaLabel };
  const textStyle = { "font-family": FONT_FAMILY, "font-size": FONT_SIZE_PIXELS, fill: TEXT_COLOR };
  return createSvg("svg", { ...frame, ...textStyle }, createRect(0, 0, width, height, "white"), children);
}

/** Return a rectangle whose top left corner is (`x`, `y`). */
function createRect(x, y, width, height, fill, attributes = {}) {
  return createSvg("rect", { x, y, width, height, fill, ...attributes });
}

/** Return a line of text that is centred vertically on `y`. */
function createText(x, y, text, attributes = {}) {
  return createSvg("text", { x, y, dy: "0.35em", ...attributes }, text);
}

/** Return text that reads upwards, with the SVG text anchor `anchor` on (`x`, `y`). */
function createVerticalText(x, y, text, anchor) {
  return createText(0, 0, text, { transform: `translate(${x} ${y}) rotate(-90)`, "text-anchor": anchor });
}

/** Return an unfilled path from SVG `pathData`. */
function createStroke(pathData, color, width = 1, attributes = {}) {
  return createSvg("path", { d: pathData, fill: "none", stroke: color, "stroke-width": width, ...attributes });
}

/** Return the SVG path data of a polyline through [x, y] `points`. A NaN point starts a new subpath. */
function formatPolyline(points) {
  const getCommand = (index) => (index === 0 || Number.isNaN(points[index - 1][0]) ? "M" : "L");
  return points.map(([x, y], index) => (Number.isNaN(x) ? "" : `${getCommand(index)}${x} ${y}`)).join("");
}

/** Return one path that draws a dot on each of `points`, as a very short line with round caps. */
function createDots(points, color, diameter) {
  const pathData = points.map(([x, y]) => `M${x.toFixed(1)} ${y.toFixed(1)}h0.01`).join("");
  return createStroke(pathData, color, diameter, { "stroke-linecap": "round", class: "dots" });
}

/** Return one path that draws `shape`, a key of SYMBOL_PATHS, on each of `points`. White symbols are outlined. */
function createSymbols(points, shape, color) {
  const pathData = points.map(([x, y]) => `M${x} ${y}${SYMBOL_PATHS[shape]}`).join("");
  return createSvg("path", { d: pathData, fill: color, stroke: color === "white" ? FAINT_COLOR : "none" });
}

/** Return about `targetCount` ticks between `start` and `end`. Their step is 1, 2 or 5 times a power of ten. */
function computeTicks(start, end, targetCount, minStep = 0) {
  const targetStep = Math.max(Math.abs(end - start) / Math.max(targetCount, 1), minStep);
  const powerOfTen = 10 ** Math.floor(Math.log10(targetStep));
  const step = powerOfTen * [1, 2, 5, 10].find((factor) => factor * powerOfTen >= targetStep);
  const firstMultiple = Math.ceil(Math.min(start, end) / step);
  const tickCount = Math.floor(Math.max(start, end) / step) - firstMultiple + 1;
  // toPrecision removes floating-point error, as in 0.30000000000000004.
  return createIndices(tickCount).map((index) => Number(((firstMultiple + index) * step).toPrecision(12)));
}

/** Return the line and labels of a horizontal axis on the pixel row `y`. Each of `ticks` is [value, label]. */
function createBottomAxis(xScale, y, ticks) {
  const tickMarks = ticks.map(([value]) => `M${xScale(value)} ${y}v4`).join("");
  const labels = ticks.map(([value, label]) => createText(xScale(value), y + 13, label, { "text-anchor": "middle" }));
  return [createStroke(`M${xScale.rangeStart} ${y}H${xScale.rangeEnd}${tickMarks}`, MUTED_COLOR), labels];
}

/** Return the grid lines, labels and title of a vertical axis. Each of `ticks` is [value, label]. */
function createLeftAxis(xScale, yScale, ticks, axisTitle) {
  const { rangeStart: left, rangeEnd: right } = xScale;
  const gridLines = createStroke(ticks.map(([value]) => `M${left} ${yScale(value)}H${right}`).join(""), GRID_COLOR);
  const labels = ticks.map(([value, label]) => createText(left - 6, yScale(value), label, { "text-anchor": "end" }));
  const titleY = getMidpoint([yScale.rangeStart, yScale.rangeEnd]);
  return [gridLines, labels, createVerticalText(8, titleY, axisTitle, "middle")];
}

/**
 * Return the ascending `positions`, moved to lie at least `spacing` apart between `start` and `end`.
 *
 * With the spacing subtracted, this is minimax isotonic regression: it minimises the largest displacement.
 */
function resolveLabelOverlaps(positions, spacing, start, end) {
  const offsets = positions.map((position, index) => position - index * spacing);
  const maxOffset = end - spacing * (positions.length - 0.5);
  return offsets.map((_, index) => {
    const monotonicOffset = (Math.max(...offsets.slice(0, index + 1)) + Math.min(...offsets.slice(index))) / 2;
    return clamp(monotonicOffset, start + spacing / 2, maxOffset) + index * spacing;
  });
}

/**
 * Return the `element` of a legend that starts at `top` and wraps at `width`, and its `bottom`.
 *
 * Each of `sections` is [heading, entries] and starts a line. An entry is [label, color] or [label, color, shape].
 */
function createLegend(sections, top, width) {
  const children = [];
  let y = top - LINE_HEIGHT_PIXELS / 2;
  for (const [heading, entries] of sections.filter(([, entries]) => entries.length)) {
    y += LINE_HEIGHT_PIXELS + 4;
    children.push(createText(2, y, heading, { "font-weight": "bold" }));
    let x = heading ? 14 + BOLD_WIDTH_FACTOR * measureTextWidth(heading) : 2;
    for (const [label, color, shape = "square"] of entries) {
      const needsLineBreak = x > 2 && x + 16 + measureTextWidth(label) > width;
      if (needsLineBreak) [x, y] = [2, y + LINE_HEIGHT_PIXELS + 2];
      children.push(createSymbols([[x + 6, y]], shape, color), createText(x + 16, y, label));
      x += 28 + measureTextWidth(label);
    }
  }
  return { element: createSvg("g", { class: "legend" }, children), bottom: Math.ceil(y + LINE_HEIGHT_PIXELS) };
}
