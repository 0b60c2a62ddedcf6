/** @file The card of the selected gene, its marker, and lists of the genes in a region. `gene` indexes `genes`. */

const genes = PAYLOAD.genes ? { ...PAYLOAD.genes, ...decodeIntervals(PAYLOAD.genes) } : { names: [] };
const MAX_COLLAPSED_GENE_COUNT = 8; // in a list that has not been expanded; fits about one line

/** Return the region of `gene`, clipped to its contig, as a gene may extend beyond the contig's bins. */
function getGeneRegion(gene) {
  const [left, right] = [genes.left[gene], genes.right[gene]];
  const contig = contigs[genes.contigIndices[gene]];
  return [Math.max(left, contig.left), clamp(right, left + 1, contig.right)];
}

/** Open the card of `gene`, and zoom to it. */
function selectGene(gene) {
  zoomToRegion(getGeneRegion(gene), { selectedGene: gene });
}

/** Return the selected gene's name at `top` with a dashed line to `bottom`, or false if no selected gene is in view. */
function createGeneMarker(xScale, top, bottom) {
  if (view.selectedGene === null) return false;
  const x = xScale(getMidpoint(getGeneRegion(view.selectedGene)));
  if (x < xScale.rangeStart || x > xScale.rangeEnd) return false;
  return [
    createStroke(`M${x} ${top - 6}V${bottom}`, TEXT_COLOR, 1, { "stroke-dasharray": "3 2" }),
    createText(x + 4, top, genes.names[view.selectedGene], { "font-style": "italic" }),
  ];
}

/** Return a `td` with links to the first genes that overlap a region, and a link that expands the list. */
function createGeneList([left, right]) {
  const overlappingGenes = [];
  for (let gene = 0; genes.left[gene] < right; gene++) {
    if (genes.right[gene] > left) overlappingGenes.push(gene);
  }
  const createLink = (gene) => [createLinkButton(genes.names[gene], () => selectGene(gene)), " "];
  const tableCell = createHtml("td", { class: "gene-list" });
  const expandList = () => setChildren(tableCell, overlappingGenes.map(createLink));
  const hiddenCount = overlappingGenes.length - MAX_COLLAPSED_GENE_COUNT;
  const expandButton = hiddenCount > 0 && createLinkButton(`and ${formatNumber(hiddenCount)} more`, expandList);
  return setChildren(tableCell, overlappingGenes.slice(0, MAX_COLLAPSED_GENE_COUNT).map(createLink), expandButton);
}

/** Return the word for `state` relative to `baseline`, and the state that has that meaning in a diploid genome. */
function classifyChange(state, baseline) {
  const change = state - baseline;
  if (Number.isNaN(change)) return { label: "–", diploidState: 2 };
  if (Math.abs(change) <= PAYLOAD.minChangeCopies) return { label: "none", diploidState: 2 };
  if (change < 0) return { label: "loss", diploidState: Math.min(state, 1) };
  return { label: "gain", diploidState: Math.max((2 * state) / (baseline || 2), 3) };
}

/** Render the selected gene's copy number in each clone, or hide the card if no gene is selected. */
function renderGeneCard() {
  const gene = view.selectedGene;
  getElement("gene-card").hidden = gene === null;
  if (gene === null) return;
  const treeCloneCount = genes.states.length / genes.names.length; // foreign clones come last, and have no values
  const isHemizygous = Boolean(PAYLOAD.bins.isHemizygous[findNextBin(getGeneRegion(gene)[0])]);
  const rows = clones.slice(0, treeCloneCount).map(({ name }, cloneIndex) => {
    const index = cloneIndex * genes.names.length + gene; // into a flattened [clones, genes] matrix
    const alleleCopies = genes.haplotypeACopies[index] >= 0 ? genes.haplotypeACopies[index] : -1;
    const fractions = PAYLOAD.hasCellCalls ? [genes.gainFractions[index], genes.lossFractions[index]] : [];
    const [state, baseline] = [genes.states[index], genes.baselines[index]];
    const { label, diploidState } = classifyChange(state, baseline);
    return [
      name,
      createCallTableCell({ state, alleleCopies, isHemizygous }, diploidState),
      formatNumber(baseline, Number.isInteger(baseline) ? 0 : 1),
      label,
      formatNumber(genes.measuredCopies[index], 1),
      ...fractions.map((fraction) => formatNumber(100 * fraction)),
    ];
  });
  const fractionColumns = PAYLOAD.hasCellCalls ? ["% of cells with a gain", "% with a loss"] : [];
  const location = formatRegion(getGeneRegion(gene));
  setChildren(getElement("gene-name"), createHtml("i", {}, genes.names[gene]), ` at ${location}`);
  const headers = ["Clone", "Called copies", "Baseline", "Change", "Measured", ...fractionColumns];
  setChildren(getElement("gene-table"), createTable(headers, rows));
}

registerRenderer(["selectedGene"], renderGeneCard);
getElement("close-gene").onclick = () => updateView({ selectedGene: null });
