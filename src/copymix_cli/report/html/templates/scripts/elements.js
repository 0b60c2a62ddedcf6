/** @file General utilities, and builders of HTML and SVG elements. User text enters the page only as text nodes. */

const TEXT_COLOR = "#1f2733";
const MUTED_COLOR = "#5c6775";
const FAINT_COLOR = "#aab2bc";
const FONT_FAMILY = "Helvetica, Arial, sans-serif";
const FONT_SIZE_PIXELS = 12;
const LINE_HEIGHT_PIXELS = 15;
const TOOLTIP_OFFSET_PIXELS = 14; // from the pointer, so that the cursor does not cover the text

/** @typedef {[number, number]} Interval The start and the exclusive end of a range of positions, rows or pixels. */

const getElement = (id) => document.getElementById(id);
const queryElements = (selector) => [...document.querySelectorAll(selector)];
const createIndices = (count) => Array.from({ length: count }, (_, index) => index);
const clamp = (value, min, max) => Math.min(Math.max(value, min), max);
const compareNumbers = (a, b) => a - b;
const getMidpoint = ([start, end]) => (start + end) / 2;
const getLength = ([start, end]) => end - start;
const formatCount = (count, noun) => `${formatNumber(count)} ${noun}${count === 1 ? "" : "s"}`;
const formatCopies = (count) => `${count} ${count === 1 ? "copy" : "copies"}`;

/** Test whether two primitives, or two arrays of numbers, are equal by value. */
function areEqual(a, b) {
  return `${a}` === `${b}`;
}

/** Return the first index in [0, `count`) that satisfies the monotonic `predicate`, or `count`, by binary search. */
function findPartitionPoint(count, predicate) {
  let [low, high] = [0, count];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (predicate(middle)) high = middle;
    else low = middle + 1;
  }
  return low;
}

const numberFormats = []; // by decimal count; constructing one costs far more than using it

/** Return `value` with thousands separators and `decimalCount` decimals, or a dash for NaN. */
function formatNumber(value, decimalCount = 0) {
  if (Number.isNaN(value)) return "–";
  const options = { minimumFractionDigits: decimalCount, maximumFractionDigits: decimalCount, signDisplay: "negative" };
  numberFormats[decimalCount] ??= new Intl.NumberFormat("en", options);
  return numberFormats[decimalCount].format(value);
}

/** Set the `attributes` of `element`, and return it. A function value is assigned as an event handler. */
function setAttributes(element, attributes) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element[name] = value;
    else element.setAttribute(name, value);
  }
  return element;
}

/** Replace the children of `element`, and return it. Nested arrays are flattened, and falsy values are skipped. */
function setChildren(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter(Boolean));
  return element;
}

/** Return a new HTML element. */
function createHtml(tag, attributes = {}, ...children) {
  return setChildren(setAttributes(document.createElement(tag), attributes), children);
}

/** Return a new SVG element. */
function createSvg(tag, attributes = {}, ...children) {
  return setChildren(setAttributes(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes), children);
}

/** Return a button that is styled as a link. */
function createLinkButton(content, onclick) {
  return createHtml("button", { type: "button", class: "link-button", onclick }, content);
}

/** Return a paragraph of [name, content] `attributes`. Those with falsy content are omitted. */
function createAttributeList(attributes) {
  const createEntry = ([name, value]) => value && createHtml("span", {}, createHtml("b", {}, `${name}: `), value);
  return createHtml("p", { class: "attributes" }, attributes.map(createEntry));
}

/** Return a scrollable table. `headers` and each of `rows` have table cells, or contents to wrap in one. */
function createTable(headers, rows, attributes = {}) {
  const wrapIn = (tag) => (content) => (content?.localName === tag ? content : createHtml(tag, {}, content));
  const bodyRows = rows.map((row) => createHtml("tr", {}, row.map(wrapIn("td"))));
  const head = createHtml("thead", {}, createHtml("tr", {}, headers.map(wrapIn("th"))));
  const table = createHtml("table", attributes, head, createHtml("tbody", {}, bodyRows));
  return createHtml("div", { class: "scroll-box" }, table);
}

/** Show the non-empty `lines` beside the pointer and within the window. Hide the tooltip if there are none. */
function showTooltip(lines, { clientX, clientY }) {
  const tooltip = getElement("tooltip");
  tooltip.textContent = lines.filter(Boolean).join("\n");
  tooltip.hidden = !tooltip.textContent;
  const maxLeft = innerWidth - tooltip.offsetWidth - 20; // leaves space for a scroll bar
  tooltip.style.left = `${Math.max(0, Math.min(clientX + TOOLTIP_OFFSET_PIXELS, maxLeft))}px`;
  const maxTop = innerHeight - tooltip.offsetHeight - 4;
  tooltip.style.top = `${Math.min(clientY + TOOLTIP_OFFSET_PIXELS, maxTop)}px`;
}

function hideTooltip() {
  getElement("tooltip").hidden = true;
}

/** Return the [x, y] of a pointer event, in pixels from the top left corner of `element`. */
function getPointerPosition(element, { clientX, clientY }) {
  const { left, top } = element.getBoundingClientRect();
  return [clientX - left, clientY - top];
}
