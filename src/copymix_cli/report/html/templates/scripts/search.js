/** @file The search box, which finds a clone, a subclone, a gene, a cell or a region. */

/** @typedef {{name: string, category: string, rank: number, select: Function}} SearchResult Lower ranks go first. */

const MAX_SEARCH_RESULT_COUNT = 12;
const BASES_BY_UNIT_PREFIX = { "": 1, k: 1e3, m: BASES_PER_MEGABASE };
const RANGE_PATTERN = /^(.+):([\d.]+) *([km]?)b?(?:[-–]([\d.]+) *([km]?)b?)?$/i;
const MAX_IMPLICIT_MEGABASES = 1000; // a smaller number without a unit is in Mb, as no bin is so short
const MATCH_RANKS = { exact: 0, prefix: 1, substring: 2 };

/** Return the contig named `query`, ignoring case and a "chr" prefix, or undefined. */
function findContigByName(query) {
  const normalizeName = (name) => name.toLowerCase().replace(/^chr/, "");
  return contigs.find(({ name }) => normalizeName(name) === normalizeName(query));
}

/** Return the region of a contig's name or of an arm such as "8q", or undefined for any other text. */
function findNamedRegion(query) {
  const contig = findContigByName(query);
  if (contig) return [contig.left, contig.right];
  return findContigByName(query.slice(0, -1))?.arms[query.at(-1).toLowerCase()];
}

/** Return the region of a 1-based range such as "12:20-30Mb" or of one position, or undefined for any other text. */
function parseRange(query) {
  const match = query.replaceAll(",", "").match(RANGE_PATTERN);
  const contig = match && findContigByName(match[1]);
  if (!contig) return undefined;
  const [, , startText, startUnit, endText = startText, endUnit = startUnit] = match;
  const parseBases = (text, unit) => Math.round(text * BASES_BY_UNIT_PREFIX[unit.toLowerCase()]);
  const isSmall = endText < MAX_IMPLICIT_MEGABASES && contig.offset + parseBases(startText, "m") < contig.right;
  const unit = isSmall && !startUnit && !endUnit ? "m" : endUnit;
  const [start, end] = [parseBases(startText, startUnit || unit), parseBases(endText, unit)];
  const [left, right] = [start - 1, end].map((position) => clamp(contig.offset + position, contig.left, contig.right));
  return left < right ? [left, right] : undefined;
}

/** Return the SearchResult of the region that `query` names, or undefined. A position is shown with its flanks. */
function searchRegion(query) {
  const region = findNamedRegion(query) ?? parseRange(query);
  if (!region) return undefined;
  const isPosition = getLength(region) === 1;
  return {
    name: isPosition ? formatRegion(region).replace(/–[^–]*$/, "") : formatRegion(region),
    category: isPosition ? "position" : "region",
    rank: MATCH_RANKS.exact,
    select: () => updateView({ region: isPosition ? addFlanks(region).map(Math.round) : region }),
  };
}

/** Return a SearchResult for each of `names` that contains `lowercaseQuery`. Selecting one calls `selectIndex`. */
function searchNames(names, lowercaseQuery, category, selectIndex) {
  return names.flatMap((name, index) => {
    const offset = name.toLowerCase().indexOf(lowercaseQuery);
    if (offset < 0) return [];
    const partialRank = offset === 0 ? MATCH_RANKS.prefix : MATCH_RANKS.substring;
    const rank = name.length === lowercaseQuery.length ? MATCH_RANKS.exact : partialRank;
    return [{ name, category, rank, select: () => selectIndex(index) }];
  });
}

/** Return the SearchResults of `query` by rank. Within a rank the order is region, groups, genes, cells. */
function findSearchResults(query) {
  const groupNames = groups.map(({ name }) => name);
  const groupResults = searchNames(groupNames, query.toLowerCase(), "clone", selectGroup).map((result) =>
    groups[groupNames.indexOf(result.name)].depth ? { ...result, category: "subclone" } : result,
  );
  const geneResults = searchNames(genes.names, query.toLowerCase(), "gene", selectGene);
  const cellResults = searchNames(cells.names, query.toLowerCase(), "cell", selectCell);
  const results = [searchRegion(query), ...groupResults, ...geneResults, ...cellResults];
  return results.filter(Boolean).sort((a, b) => a.rank - b.rank);
}

function clearSearchResults() {
  setChildren(getElement("search-results"));
}

/** Return a button that closes the list of results and selects a SearchResult. */
function createSearchResultButton({ name, category, select }) {
  return createLinkButton([name, createHtml("small", {}, category)], () => {
    clearSearchResults();
    select();
  });
}

/** Return the message for a `query` without results, which says whether the page lacks genes or some cells. */
function formatNoResultMessage(query) {
  const geneHint = PAYLOAD.genes ? "" : " To find genes, make the report with --genes.";
  const hasAllCells = cells.names.length === cells.totalCount;
  const cellHint = hasAllCells ? "" : ` The page lists ${formatNumber(cells.names.length)} of the cells.`;
  return `No cell, clone, gene or region of this fit matches “${query}”.${geneHint}${cellHint}`;
}

/** List the best results for the text in the search box. */
function renderSearchResults() {
  const query = getElement("search").value.trim();
  const results = query ? findSearchResults(query) : [];
  const hiddenCount = results.length - MAX_SEARCH_RESULT_COUNT;
  setChildren(
    getElement("search-results"),
    results.slice(0, MAX_SEARCH_RESULT_COUNT).map(createSearchResultButton),
    hiddenCount > 0 && createHtml("p", {}, `and ${formatNumber(hiddenCount)} more`),
    query && !results.length && createHtml("p", {}, formatNoResultMessage(query)),
  );
}

getElement("search").oninput = renderSearchResults;
getElement("search").onkeydown = ({ key }) => {
  if (key === "Enter") {
    renderSearchResults();
    getElement("search-results").querySelector("button")?.click();
  }
  if (key === "Escape") clearSearchResults();
};
addEventListener("pointerdown", ({ target }) => {
  if (!target.closest(".search-box")) clearSearchResults();
});
