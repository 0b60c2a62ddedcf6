/** @file A sortable table of cells. It renders one page at a time, so its cost does not grow with the cohort. */

const CELL_LIST_PAGE_SIZE = 100; // rows
const compareNames = new Intl.Collator("en", { numeric: true }).compare;

/** Return the table's columns. Each has a `label`, `getValue(cell)` to sort by, and `createContent(cell)`. */
function buildCellColumns(groupColumnName) {
  const getName = (cell) => cells.names[cell];
  const getGroupName = (cell) => (getCellGroup(cell) ?? getCellClone(cell))?.name ?? "";
  const createLink = (cell) => createLinkButton(getName(cell), () => selectCell(cell));
  return [
    { label: "Cell", getValue: getName, createContent: createLink },
    { label: groupColumnName, getValue: getGroupName, createContent: getGroupName },
    ...cells.metrics.map(({ label, values, decimalCount }) => ({
      label,
      getValue: (cell) => values[cell],
      createContent: (cell) => formatNumber(values[cell], decimalCount),
    })),
  ];
}

/** Return `cellIndices` sorted by `getValue`, in the `direction` 1 (ascending) or -1. NaN comes last in both. */
function sortCells(cellIndices, getValue, direction) {
  return cellIndices.toSorted((first, second) => {
    const [a, b] = [getValue(first), getValue(second)];
    if (typeof a === "string") return direction * compareNames(a, b);
    return Number.isNaN(a) - Number.isNaN(b) || direction * (a - b);
  });
}

/** Return an element that lists `cellIndices`, with headers that sort and buttons that turn the page. */
function createCellList(cellIndices, groupColumnName) {
  const [container, columns] = [createHtml("div"), buildCellColumns(groupColumnName)];
  let [sortedCells, sortColumn, direction] = [cellIndices, null, 1];

  function createHeader(column) {
    const arrow = column === sortColumn ? { 1: " ▲", "-1": " ▼" }[direction] : "";
    return createLinkButton(column.label + arrow, () => {
      direction = column === sortColumn ? -direction : 1;
      [sortColumn, sortedCells] = [column, sortCells(cellIndices, column.getValue, direction)];
      renderRows(0);
    });
  }

  function createPageButton(label, firstRow) {
    const button = createHtml("button", { type: "button", onclick: () => renderRows(firstRow) }, label);
    button.disabled = firstRow < 0 || firstRow >= sortedCells.length;
    return button;
  }

  /** Render the page that starts at `firstRow`. The horizontal scroll position and the focus are preserved. */
  function renderRows(firstRow) {
    const pageCells = sortedCells.slice(firstRow, firstRow + CELL_LIST_PAGE_SIZE);
    const rows = pageCells.map((cell) => columns.map(({ createContent }) => createContent(cell)));
    const rowRange = `${formatNumber(firstRow + 1)}–${formatNumber(firstRow + pageCells.length)}`;
    const toolbar = createHtml("div", { class: "toolbar" }, [
      createHtml("p", { class: "note" }, `${rowRange} of ${formatCount(sortedCells.length, "cell")}`),
      createPageButton("Previous", firstRow - CELL_LIST_PAGE_SIZE),
      createPageButton("Next", firstRow + CELL_LIST_PAGE_SIZE),
    ]);
    const getControls = () => [...container.querySelectorAll(".toolbar button, th button")];
    const focusIndex = getControls().indexOf(document.activeElement);
    const scrollLeft = container.lastChild?.scrollLeft ?? 0;
    setChildren(container, toolbar, createTable(columns.map(createHeader), rows));
    container.lastChild.scrollLeft = scrollLeft;
    getControls()[focusIndex]?.focus({ preventScroll: true });
  }

  renderRows(0);
  return container;
}
