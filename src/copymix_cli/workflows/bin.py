"""`copymix bin`: count the reads of alignment files per cell and bin, and write the bin table."""

import logging
from contextlib import nullcontext
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from copymix_cli.core.data import Bins, Cohort, FloatArray, IntArray, normalize_contig_name
from copymix_cli.core.errors import CopymixError, UsageError
from copymix_cli.core.limits import MAX_BIN_COUNT
from copymix_cli.counting.binning import (
    DEFAULT_BIN_SIZE,
    TRACK_DECIMALS,
    BinLocator,
    ContigLengths,
    ReadFilterStatus,
    create_fixed_width_bins,
    get_contig_names_by_key,
    select_primary_contigs,
)
from copymix_cli.counting.mappability import add_estimated_mappability
from copymix_cli.io.alignments.bin_counts import BinTotals, FileBinCounts
from copymix_cli.io.alignments.cell_ids import CellAllowlist, register_unique_cells
from copymix_cli.io.alignments.duplicates import warn_of_unmarked_duplicates
from copymix_cli.io.alignments.filter_stats import format_filter_counts, log_filter_stats, write_filter_stats
from copymix_cli.io.alignments.inputs import AlignmentInputs
from copymix_cli.io.alignments.scanner import scan_alignments
from copymix_cli.io.alignments.selection import ReadSelection
from copymix_cli.io.atomic import atomic_output
from copymix_cli.io.counts.wig import read_track_for_bins, read_wig
from copymix_cli.io.counts.wig_writer import write_wigs
from copymix_cli.io.counts.writer import write_cohort
from copymix_cli.io.genome.bed import read_bed, read_bed_bins
from copymix_cli.io.genome.bigwig import compute_bigwig_means, is_bigwig, read_bigwig_contig_lengths
from copymix_cli.io.genome.fasta import compute_base_composition, validate_same_genome
from copymix_cli.io.output_formats import DIRECTORY_FORMAT, TABLE_FORMAT
from copymix_cli.runtime.executor import Executor

log = logging.getLogger(__name__)

MAX_LOGGED_CONTIG_COUNT = 5  # keeps the message to one line


@dataclass(frozen=True)
class BinningOptions:
    """The options that define the bins and their GC and mappability tracks."""

    bin_size: int | None = None
    bins_bed: Path | None = None
    contigs: tuple[str, ...] = ()
    exclude_bed: Path | None = None
    gc_wig: Path | None = None
    map_track: Path | None = None

    def __post_init__(self) -> None:
        if self.bin_size and self.bins_bed:
            raise UsageError("give --bin-size or --bins, not both")


class BinTableBuilder:
    """Creates and validates the bins and their tracks, and writes the bin table once a scan has filled `totals`."""

    def __init__(
        self,
        inputs: AlignmentInputs,
        options: BinningOptions,
        executor: Executor,
        *,
        sample: str | None = None,
        as_wigs: bool = False,
    ) -> None:
        self._inputs, self._sample, self._as_wigs = inputs, sample, as_wigs
        selection, contig_lengths = inputs.selection, inputs.contig_lengths
        self.bins = bins = _create_bins(contig_lengths, options)
        binned_lengths = {name: contig_lengths[name] for name in bins.contig[bins.is_contig_start].tolist()}
        excluded_regions = read_bed(options.exclude_bed, contig_lengths) if options.exclude_bed else None
        locator = BinLocator.from_bins(bins, excluded_regions)
        inputs.require_contigs(binned_lengths)
        self.totals = BinTotals(inputs, locator)

        self._should_estimate_mappability = not (as_wigs or options.map_track) and selection.min_mapq > 0
        tracks = {} if as_wigs else _build_gc_track(options.gc_wig, selection.reference, binned_lengths, bins, executor)
        if not as_wigs and (options.map_track or options.exclude_bed):
            track_name = "included_share" if self._should_estimate_mappability else "map"
            tracks[track_name] = _compute_usable_fractions(
                options.map_track, inputs.files[0].path, binned_lengths, bins, locator, executor
            )
        self._tracks = {name: values.round(TRACK_DECIMALS) for name, values in tracks.items()}

    def write_table(self, path: Path, tally_path: Path | None = None) -> None:
        selection, allowlist, file_counts = self._inputs.selection, self._inputs.allowlist, self.totals.file_counts
        cohort, low_mapq_counts = _merge_file_counts(file_counts, selection, allowlist, self.bins, self._tracks)
        if self._should_estimate_mappability:
            cohort = _add_mappability_estimate(cohort, low_mapq_counts)
        if (
            self._sample or selection.shard
        ):  # with an empty sample, `fit` does not use a shard's file name as its sample
            cohort = replace(cohort, samples=np.full(len(cohort.cells), self._sample or ""))
        log_filter_stats(file_counts, cohort)
        warn_of_unmarked_duplicates(file_counts, selection)

        if self._as_wigs:
            write_wigs(cohort, path)
        else:
            write_cohort(cohort, path, {"low_mapq": low_mapq_counts} if self._should_estimate_mappability else {})
        if tally_path:
            write_filter_stats(file_counts, cohort.cells, tally_path)


def bin_alignments(
    selection: ReadSelection,
    options: BinningOptions,
    output_path: Path,
    executor: Executor,
    *,
    as_wigs: bool = False,
    sample: str | None = None,
    tally_path: Path | None = None,
    force: bool = False,
) -> None:
    """Count the selected reads per cell and bin, and write the bin table, or one wig per cell if `as_wigs`."""
    if as_wigs and (options.bins_bed or options.gc_wig or options.map_track or sample or str(output_path) == "-"):
        raise UsageError(
            "--wigs writes a directory of counts in fixed bins: drop --bins, --gc, --map, --sample and `-o -`"
        )
    if tally_path and tally_path.resolve() == output_path.resolve():
        raise UsageError("--tally and -o name the same file")
    with (
        atomic_output(output_path, DIRECTORY_FORMAT if as_wigs else TABLE_FORMAT, force) as temporary_path,
        atomic_output(tally_path, TABLE_FORMAT, force) if tally_path else nullcontext() as temporary_tally_path,
    ):
        inputs = AlignmentInputs.from_selection(selection, executor)
        builder = BinTableBuilder(inputs, options, executor, sample=sample, as_wigs=as_wigs)
        scan_alignments(inputs, builder.totals, [], executor)
        builder.write_table(temporary_path, temporary_tally_path)


def _create_bins(contig_lengths: ContigLengths, options: BinningOptions) -> Bins:
    """Return the bins of `--bins`, or else fixed-width bins, on the selected contigs."""
    selected_lengths = _select_contigs(contig_lengths, options)
    if options.bins_bed:
        bins = read_bed_bins(options.bins_bed, selected_lengths)
    else:
        bin_size = options.bin_size or DEFAULT_BIN_SIZE
        if sum(selected_lengths.values()) > MAX_BIN_COUNT * bin_size:
            raise UsageError(f"--bin-size {bin_size} gives more than the limit of {MAX_BIN_COUNT:,} bins")
        bins = create_fixed_width_bins(selected_lengths, bin_size)
    _log_omitted_contigs(contig_lengths, bins)
    return bins


def _select_contigs(contig_lengths: ContigLengths, options: BinningOptions) -> ContigLengths:
    """Return the contigs of `--contigs`, or else all for `--bins`, or else the primary contigs, in header order."""
    name_by_key = get_contig_names_by_key(contig_lengths)
    if unknown_names := [name for name in options.contigs if normalize_contig_name(name) not in name_by_key]:
        raise UsageError(f"--contigs: the alignments have no contig {unknown_names[0]!r}")
    if options.contigs:
        selected_names = {name_by_key[normalize_contig_name(name)] for name in options.contigs}
    else:
        selected_names = set(contig_lengths if options.bins_bed else select_primary_contigs(contig_lengths))
    if not selected_names:
        raise UsageError(
            f"the alignments have no chromosome, only contigs such as {next(iter(contig_lengths))}; "
            "select some with --contigs"
        )
    return {name: length for name, length in contig_lengths.items() if name in selected_names}


def _log_omitted_contigs(contig_lengths: ContigLengths, bins: Bins) -> None:
    """Log the count and total size of the contigs that have no bin, and name the longest."""
    binned_names = set(bins.contig[bins.is_contig_start].tolist())
    omitted_names = [name for name in contig_lengths if name not in binned_names]
    omitted_names.sort(key=lambda name: -contig_lengths[name])
    if omitted_names:
        log.info(
            "Left out %d of %d contigs, with %.1f%% of the bases. Longest first: %s%s",
            len(omitted_names),
            len(contig_lengths),
            100 * sum(contig_lengths[name] for name in omitted_names) / sum(contig_lengths.values()),
            ", ".join(f"{name} ({contig_lengths[name]:,} bases)" for name in omitted_names[:MAX_LOGGED_CONTIG_COUNT]),
            ", ..." if len(omitted_names) > MAX_LOGGED_CONTIG_COUNT else "",
        )


def _build_gc_track(
    gc_wig: Path | None, reference: Path | None, contig_lengths: ContigLengths, bins: Bins, executor: Executor
) -> dict[str, FloatArray]:
    """Return {"gc": fraction per bin} from `gc_wig` or else from `reference`. With neither, warn and return {}."""
    if gc_wig:
        return {"gc": _read_wig_track(gc_wig, contig_lengths, bins)}
    if reference:
        return {"gc": compute_base_composition(reference, bins, executor).gc}
    log.warning("Without --reference or --gc the table has no gc column, and GC bias cannot be corrected")
    return {}


def _compute_usable_fractions(
    map_track: Path | None,
    alignment_path: Path,
    contig_lengths: ContigLengths,
    bins: Bins,
    locator: BinLocator,
    executor: Executor,
) -> FloatArray:
    """Return the fraction of each bin that is not excluded and, if there is a `map_track`, is mappable."""
    intervals, bin_index = locator.get_included_intervals(bins)
    if map_track and is_bigwig(map_track):
        mappability = _read_bigwig_track(map_track, alignment_path, contig_lengths, intervals, executor)
        return np.bincount(bin_index, mappability * intervals.width, len(bins)) / bins.width
    included_fraction = np.bincount(bin_index, intervals.width, len(bins)) / bins.width
    if not map_track:
        return included_fraction
    # A wig does not locate the unmappable bases in a bin. Blacklists mostly hold such bases, so assume full overlap.
    return np.minimum(included_fraction, _read_wig_track(map_track, contig_lengths, bins))


def _add_mappability_estimate(cohort: Cohort, low_mapq_counts: IntArray) -> Cohort:
    """Return `cohort` with a `map` track estimated from its reads and the [cells, bins] `low_mapq_counts`."""
    passed_counts, failed_counts = (counts.sum(axis=0, dtype=float) for counts in (cohort.reads, low_mapq_counts))
    if failed_counts.any():
        log.info(
            "Estimated mappability from the %.1f%% of reads with a low MAPQ",
            100 * failed_counts.sum() / (passed_counts + failed_counts).sum(),
        )
    else:
        log.warning("No read has a low MAPQ, so mappability cannot be estimated; pass --map if such reads were removed")
    return replace(cohort, tracks=add_estimated_mappability(cohort.tracks, cohort.bins, passed_counts, failed_counts))


def _read_wig_track(path: Path, contig_lengths: ContigLengths, bins: Bins) -> FloatArray:
    """Return the wig's value for each bin, after validating its build against `contig_lengths`.

    A wig gives a contig's length only to within one step, which is enough to distinguish builds.
    """
    steps, name_by_key = read_wig(path)[0], get_contig_names_by_key(contig_lengths)
    last_steps = steps[np.roll(steps.is_contig_start, -1)]
    for contig, start, end in zip(
        last_steps.contig.tolist(), last_steps.start.tolist(), last_steps.end.tolist(), strict=True
    ):
        name = name_by_key.get(normalize_contig_name(contig))
        max_length = end + (end - start)  # some tools omit the last, partial step
        if name and not start - 1 <= contig_lengths[name] <= max_length:
            raise CopymixError(
                f"contig {name} has {contig_lengths[name]:,} bases in the alignments, but its last bin in {path} is "
                f"{start:,}-{end:,}: are they of different builds?"
            )
    return read_track_for_bins(path, bins)


def _read_bigwig_track(
    path: Path, alignment_path: Path, contig_lengths: ContigLengths, intervals: Bins, executor: Executor
) -> FloatArray:
    """Return the bigWig's mean in each of `intervals`, after validating its build against `contig_lengths`."""
    track_lengths = read_bigwig_contig_lengths(path)
    track_keys = get_contig_names_by_key(track_lengths)
    common_lengths = {
        name: length for name, length in contig_lengths.items() if normalize_contig_name(name) in track_keys
    }
    validate_same_genome(alignment_path, common_lengths or contig_lengths, path, track_lengths)
    if missing_names := [name for name in contig_lengths if name not in common_lengths]:
        log.warning("%s has no contig %s, whose mappability is left empty", path, ", ".join(missing_names))
    return compute_bigwig_means(path, intervals, executor)


def _merge_file_counts(
    file_counts: list[FileBinCounts],
    selection: ReadSelection,
    allowlist: CellAllowlist | None,
    bins: Bins,
    tracks: dict[str, FloatArray],
) -> tuple[Cohort, IntArray]:
    """Return the cohort of all files' cells, sorted by ID, and its [cells, bins] counts of low-MAPQ reads.

    A listed cell that is in no file gets zeros. Raise `CopymixError` if no cell has reads, or one has in two files.
    """
    path_by_cell_id: dict[str, Path] = {}
    for counts in file_counts:
        register_unique_cells(path_by_cell_id, counts.cells[counts.read_counts.any(axis=1)], counts.file.path)
    if not path_by_cell_id:
        raise _create_no_reads_error(file_counts, selection)
    cell_ids = {cell_id for counts in file_counts for cell_id in counts.cells.tolist()}
    if allowlist and not selection.shard:  # with shards, the other listed cells may be in another shard
        cell_ids |= allowlist.find_missing(cell_ids)
    cells = np.array(sorted(cell_ids))
    read_counts = np.zeros((len(cells), len(bins)), np.float32)
    low_mapq_counts = np.zeros(read_counts.shape, np.int32)
    for counts in file_counts:
        for file_row, cohort_row in enumerate(np.searchsorted(cells, counts.cells)):
            read_counts[cohort_row] += counts.read_counts[file_row]
            low_mapq_counts[cohort_row] += counts.low_mapq_counts[file_row]
    return Cohort(cells, bins, read_counts, tracks), low_mapq_counts


def _create_no_reads_error(file_counts: list[FileBinCounts], selection: ReadSelection) -> CopymixError:
    """Return an error that says whether the allowlist or the read filters left no counted read."""
    unlisted_ids = (
        cell_id
        for counts in file_counts
        for cell_id in counts.barcodes[counts.filter_counts[:, ReadFilterStatus.COUNTED] > 0]
        if cell_id
    )
    if example_id := next(unlisted_ids, None):
        return CopymixError(
            f"no read belongs to a cell in {selection.cells}; the reads name cells such as {example_id}"
        )
    source = file_counts[0].file.path if len(file_counts) == 1 else f"{len(file_counts)} files"
    summary = format_filter_counts(np.concatenate([counts.filter_counts for counts in file_counts]).sum(axis=0))
    return CopymixError(f"no read of a cell in {source} passed the filters ({summary or 'there are no reads'})")
