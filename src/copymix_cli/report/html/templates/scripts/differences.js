/** @file The table of segments in which all clones, or the two compared groups, differ. */

/** @typedef {BinRange & {calls: Call[]}} Segment Bins in which each compared group has one constant call. */

const MAX_LISTED_SEGMENT_COUNT = 1000; // the longest are listed; bounds the size of the table

const groupMenus = queryElements("#first-group, #second-group");
const getSegmentBases = (segment) => getLength(getRegion(segment));

/** Test whether any of `calls` differ in total copy number, or in allele copies where those are known. */
function hasDifference(calls) {
  const distinctAlleleCopies = new Set(calls.filter(hasAlleles).map((call) => call.alleleCopies));
  return calls.some(({ state }) => state !== calls[0].state) || distinctAlleleCopies.size > 1;
}

/** Return the index of the clone among `groupIndices` that another of them descends from, or undefined. */
function findAncestralClone(groupIndices) {
  const hasDescendant = (index) => groupIndices.some((other) => other !== index && isWithinGroup(other, index));
  return groupIndices.find((index) => !groups[index].depth && hasDescendant(index));
}

/** Return the Segments in which the groups `groupIndices` differ. A bin that any of them has no call for is skipped. */
function findDifferingSegments(groupIndices) {
  // The majority of a clone's cells may have the events of a subclone, so the subclone is compared with the founder.
  const ancestralClone = findAncestralClone(groupIndices);
  const profiles = groupIndices.map((index) =>
    index === ancestralClone ? getFounderCalls(groups[index].cloneIndex) : getGroupCalls(index),
  );
  const segments = [];
  for (const { firstBin, stopBin } of contigs) {
    let segment;
    const isUnchanged = ({ state, alleleCopies }, index) =>
      state === segment.calls[index].state && alleleCopies === segment.calls[index].alleleCopies;
    for (let bin = firstBin; bin < stopBin; bin++) {
      const calls = profiles.map((profile) => findCall(profile, bin));
      if (!calls.every(Boolean)) continue;
      if (!segment || !calls.every(isUnchanged)) {
        segment = { firstBin: bin, calls };
        segments.push(segment);
      }
      segment.stopBin = bin + 1;
    }
  }
  return segments.filter(({ calls }) => hasDifference(calls));
}

/** Return a phrase on how the alleles of two named groups' Calls differ, or "" if there is nothing to report. */
function describeAllelicDifference([first, second], [firstName, secondName]) {
  if (!hasAlleles(first) || !hasAlleles(second)) return "";
  const isCopyNeutral = first.state === second.state;
  if (hasLoh(first) !== hasLoh(second) && first.state && second.state) {
    return `${isCopyNeutral ? "copy-neutral " : ""}LOH in ${hasLoh(first) ? firstName : secondName} only`;
  }
  const getImbalance = ({ state, alleleCopies }) => 2 * alleleCopies - state; // A - B
  if (PAYLOAD.isPhased && getImbalance(first) * getImbalance(second) < 0) {
    return hasLoh(first) ? "LOH of opposite haplotypes" : "opposite haplotypes are favoured";
  }
  if (hasLoh(first) && hasLoh(second)) return "LOH in both";
  return isCopyNeutral ? "the balance of alleles differs" : "";
}

/** Return a description of how the second of two `calls` differs from the first, in copy number and alleles. */
function describeDifference(calls, groupNames) {
  const change = calls[1].state - calls[0].state;
  const copyPhrase = change && `${groupNames[1]} has ${Math.abs(change)} ${change > 0 ? "more" : "fewer"}`;
  return [copyPhrase, describeAllelicDifference(calls, groupNames)].filter(Boolean).join("; ");
}

/** Return a sentence with the number of differing `segments` and their fraction of `contig`, or of the genome. */
function summarizeDifferences(segments, groupNames, contig) {
  const subject = view.comparedGroups ? groupNames.join(" and ") : "The clones";
  const scope = contig ? `chromosome ${contig.name.replace(/^chr/, "")}` : "the genome";
  if (!segments.length) {
    const evidence = PAYLOAD.alleles.length ? "copy number or alleles" : "copy number";
    const snvClause = PAYLOAD.hasSnvs ? ", though they may in their SNVs" : "";
    return `${subject} do not differ in ${evidence}${contig ? ` on ${scope}` : ""}${snvClause}.`;
  }
  const scopeBases = getLength(contig ? [contig.left, contig.right] : WHOLE_GENOME);
  const fraction = segments.reduce((sum, segment) => sum + getSegmentBases(segment), 0) / scopeBases;
  const extent = `${formatCount(segments.length, "segment")}, ${formatNumber(100 * fraction, 1)}% of ${scope}`;
  const isTruncated = segments.length > MAX_LISTED_SEGMENT_COUNT;
  const truncationNote = isTruncated ? ` The ${formatNumber(MAX_LISTED_SEGMENT_COUNT)} longest are listed.` : "";
  return `${subject} differ in ${extent}.${truncationNote}`;
}

/** Return the table row of a Segment: its region, length and calls, and any description and genes. */
function buildSegmentRow(segment, groupNames) {
  const region = getRegion(segment);
  return [
    createLinkButton(formatRegion(region), () => zoomToRegion(region)),
    formatNumber(getLength(region) / BASES_PER_MEGABASE, 1),
    ...segment.calls.map((call) => createCallTableCell(call)),
    ...(view.comparedGroups ? [describeDifference(segment.calls, groupNames)] : []),
    ...(PAYLOAD.genes ? [createGeneList(region)] : []),
  ];
}

/** Render the summary of the differences on the selected contig, and the table of the longest, in genome order. */
function renderDifferences() {
  const groupIndices = view.comparedGroups ?? clones.map((clone) => groups.indexOf(clone));
  const groupNames = groupIndices.map((index) => groups[index].name);
  const segments = findDifferingSegments(groupIndices);
  const selectedContig = contigs[view.differenceContig];
  const selectedSegments = segments.filter(
    ({ firstBin }) => !selectedContig || findBinContig(firstBin) === selectedContig,
  );
  const longestFirst = selectedSegments.toSorted((a, b) => getSegmentBases(b) - getSegmentBases(a));
  const listedSegments = new Set(longestFirst.slice(0, MAX_LISTED_SEGMENT_COUNT));
  const rows = selectedSegments
    .filter((segment) => listedSegments.has(segment))
    .map((segment) => buildSegmentRow(segment, groupNames));
  const columnNames = ["Segment", "Mb", ...groupNames, view.comparedGroups && "Difference", PAYLOAD.genes && "Genes"];
  const founderName = groups[findAncestralClone(groupIndices)]?.name;
  const founderNote = founderName && ` ${founderName} is shown as its founder cell, before its subclones arose.`;
  const summary = createHtml("p", {}, summarizeDifferences(selectedSegments, groupNames, selectedContig), founderNote);
  setChildren(getElement("difference-table"), summary, rows.length && createTable(columnNames.filter(Boolean), rows));
}

/** Compare the groups of the two menus. An unset menu defaults to the first group that differs from the changed one. */
function handleGroupMenuChange({ target: changedMenu }) {
  const defaultValue = [...changedMenu.options].find(({ value }) => value && value !== changedMenu.value).value;
  const groupIndices = groupMenus.map(({ value }) => Number(value || defaultValue));
  updateView({ comparedGroups: changedMenu.value ? groupIndices : null });
}

// A fit with a single group has no menus.
if (groupMenus.length) {
  registerRenderer(["comparedGroups", "differenceContig"], () => {
    getElement("difference-contig").value = view.differenceContig ?? "";
    groupMenus.forEach((menu, index) => (menu.value = view.comparedGroups?.[index] ?? ""));
    renderDifferences();
  });
  for (const menu of groupMenus) menu.onchange = handleGroupMenuChange;
  getElement("difference-contig").onchange = ({ target }) =>
    updateView({ differenceContig: target.value ? Number(target.value) : null });
}
