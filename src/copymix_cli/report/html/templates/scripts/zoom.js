/** @file Pointer handling for figures along the genome. Only a mouse drags, so that touch still scrolls the page. */

const MIN_DRAG_PIXELS = 6; // a shorter movement is a click
const DOUBLE_CLICK_MILLISECONDS = 350; // a click is delayed by this, in case it starts a double click

/**
 * Add a tooltip, click, drag-to-zoom and double-click-to-reset to the plot area of `figure`, and return the figure.
 *
 * @param {SVGElement} figure
 * @param {object} plot
 * @param {Function} plot.xScale From axis positions to pixels.
 * @param {Function} [plot.rowScale] From heatmap rows to pixels. Without it, a drag zooms only horizontally.
 * @param {number} plot.top
 * @param {number} plot.bottom
 * @param {(x: number, y: number) => string[]} plot.getTooltipLines
 * @param {(x: number, y: number) => void} [plot.handleClick]
 */
function addPointerHandlers(figure, { xScale, rowScale, top, bottom, getTooltipLines, handleClick }) {
  const selectionRect = createRect(0, 0, 0, 0, TEXT_COLOR, { opacity: 0.25, "pointer-events": "none" });
  let dragStart = null;
  let hasDragged = false;
  let clickTimer;

  /** Return the pointer's [x, y], clamped to the plot area. */
  function getClampedPosition(event) {
    const [x, y] = getPointerPosition(figure, event);
    return [clampToRange(x, xScale), clamp(y, top, bottom)];
  }

  /** Return the pixel Intervals from `dragStart` to the pointer. Each is falsy if the drag does not zoom its axis. */
  function getSelection(event) {
    const [xRange, yRange] = getClampedPosition(event).map((end, axis) => [dragStart[axis], end].sort(compareNumbers));
    const isDrag = (pixelRange) => getLength(pixelRange) >= MIN_DRAG_PIXELS;
    return { xRange: isDrag(xRange) && xRange, yRange: rowScale && isDrag(yRange) && yRange };
  }

  const handlers = {
    onpointerdown(event) {
      clearTimeout(clickTimer);
      hasDragged = false;
      if (event.pointerType !== "mouse" || event.button) return;
      dragStart = getClampedPosition(event);
      event.target.setPointerCapture(event.pointerId);
    },
    onpointermove(event) {
      if (!dragStart) return showTooltip(getTooltipLines(...getPointerPosition(figure, event)), event);
      const { xRange, yRange } = getSelection(event);
      const [left, right] = xRange || [xScale.rangeStart, xScale.rangeEnd];
      const [upper, lower] = yRange || [top, bottom];
      hasDragged = Boolean(xRange || yRange);
      setAttributes(selectionRect, { x: left, y: upper, width: hasDragged ? right - left : 0, height: lower - upper });
    },
    onpointerup(event) {
      const { xRange, yRange } = dragStart ? getSelection(event) : {};
      dragStart = null;
      const changes = {};
      if (xRange) changes.region = invertPixelRange(xRange, xScale);
      if (yRange) changes.rowRange = invertPixelRange(yRange, rowScale);
      if (xRange || yRange) updateView(changes);
    },
    onclick(event) {
      if (hasDragged || event.detail !== 1) return;
      const position = getPointerPosition(figure, event);
      clickTimer = setTimeout(() => handleClick?.(...position), DOUBLE_CLICK_MILLISECONDS);
    },
    ondblclick: () => updateView(FULL_EXTENT),
    onpointerleave: hideTooltip,
  };
  const plotArea = createRect(xScale.rangeStart, top, getRangeLength(xScale), bottom - top, "transparent");
  figure.append(selectionRect, setAttributes(plotArea, { class: "plot-area", ...handlers }));
  return figure;
}

/** Return the smallest integer Interval of the domain of `scale` that covers an Interval of pixels. */
function invertPixelRange([startPixel, endPixel], scale) {
  const limits = [Math.floor(scale.invert(startPixel)), Math.ceil(scale.invert(endPixel))];
  return limits.map((limit) => clamp(limit, scale.domainStart, scale.domainEnd));
}
