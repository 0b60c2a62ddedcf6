/** @file The card of the selected clone or subclone: its support, the events on its branch, and its cells. */

/** Open the card of `groups[groupIndex]`, and zoom the heatmap to its rows. */
function selectGroup(groupIndex) {
  const rowRange = groups[groupIndex].rowRange ?? FULL_EXTENT.rowRange;
  updateView({ selectedGroup: groupIndex, rowRange }, "group-card");
}

/** Return a link that selects `groups[groupIndex]`. */
function createGroupLink(groupIndex) {
  return createLinkButton(groups[groupIndex].name, () => selectGroup(groupIndex));
}

/** Make an SVG `element` open `groups[groupIndex]` on a click, and return it. A negative index leaves it unchanged. */
function linkToGroup(element, groupIndex = -1) {
  if (!element || groupIndex < 0) return element;
  const showName = (event) => {
    event.stopPropagation(); // the figure's own handler would replace the tooltip
    showTooltip([groups[groupIndex].name, formatCount(groups[groupIndex].cellCount, "cell")], event);
  };
  const handlers = { onclick: () => selectGroup(groupIndex), onpointermove: showName, onpointerleave: hideTooltip };
  return setAttributes(element, { class: "group-link", ...handlers });
}

/** Test whether the group `groupIndex`, which may be -1, is `ancestorIndex` or lies within it. */
function isWithinGroup(groupIndex, ancestorIndex) {
  if (groupIndex < 0) return false;
  return groupIndex === ancestorIndex || isWithinGroup(groups[groupIndex].parentIndex, ancestorIndex);
}

/** Return a paragraph with the size, support, parent and subclones of a group. */
function createGroupAttributes(groupIndex) {
  const { cellCount, ploidy, evidence, stability, isUnstable, parentIndex } = groups[groupIndex];
  const childIndices = createIndices(groups.length).filter((index) => groups[index].parentIndex === groupIndex);
  const badge = isUnstable && createHtml("b", { class: "badge" }, "low");
  return createAttributeList([
    ["Cells", formatNumber(cellCount)],
    ["Ploidy", formatNumber(ploidy, 2)],
    ["Stability", !Number.isNaN(stability) && [formatNumber(stability, 2), " ", badge]],
    ["Evidence", parentIndex >= 0 && !Number.isNaN(evidence) && `${formatNumber(evidence)} log units`],
    ["Within", parentIndex >= 0 && createGroupLink(parentIndex)],
    ["Subclones", childIndices.length && childIndices.map((index) => [createGroupLink(index), " "])],
  ]);
}

/** Return the list of the events on a group's branch, in the order before the WGD, WGD, after it. */
function createGroupEvents({ branch, parentIndex }) {
  if (!branch) return createHtml("p", {}, "It is foreign, so it is not on the tree.");
  // An event shows by contrast with the cells that lack it.
  const rowRange = groups[parentIndex]?.rowRange ?? FULL_EXTENT.rowRange;
  const createEvent = ({ cssClass, label, region }) => {
    const link = createLinkButton(formatRegion(region), () => zoomToRegion(region, { rowRange }));
    return [createHtml("span", {}, createHtml("b", { class: cssClass }, label), " ", link), " "];
  };
  const heading = parentIndex >= 0 ? `Events since ${groups[parentIndex].name}` : "Events on its branch of the tree";
  const isEmpty = !branch.events.length && !branch.wgdCount;
  return createHtml("div", { class: "event-list" }, [
    createHtml("p", {}, createHtml("b", {}, `${heading}:`), isEmpty && " none"),
    branch.events.filter(({ isBeforeWgd }) => isBeforeWgd).map(createEvent),
    branch.wgdCount && createHtml("p", {}, createHtml("b", {}, formatCount(branch.wgdCount, "genome doubling"))),
    branch.events.filter(({ isBeforeWgd }) => !isBeforeWgd).map(createEvent),
  ]);
}

/** Render the card of the selected group, or hide it if no group is selected. */
function renderGroupCard() {
  const groupIndex = view.selectedGroup;
  getElement("group-card").hidden = groupIndex === null;
  if (groupIndex === null) return;
  const group = groups[groupIndex];
  const isMember = (cell) => isWithinGroup(cells.groupIndices[cell], groupIndex);
  const members = createIndices(cells.names.length).filter(isMember);
  const cellList = members.length && [createHtml("summary", {}, "Its cells"), createCellList(members, "Group")];
  setChildren(getElement("group-name"), `${group.depth ? "Subclone" : "Clone"} ${group.name}`);
  setChildren(
    getElement("group-details"),
    createGroupAttributes(groupIndex),
    createGroupEvents(group),
    !group.rowRange && createHtml("p", { class: "note" }, "None of its cells is among the heatmap's."),
    cellList && createHtml("details", {}, cellList),
  );
}

registerRenderer(["selectedGroup"], renderGroupCard);
getElement("close-group").onclick = () => updateView({ selectedGroup: null, rowRange: FULL_EXTENT.rowRange });
for (const button of queryElements("[data-group]")) {
  button.onclick = () => selectGroup(groups.findIndex(({ name }) => name === button.dataset.group));
}
