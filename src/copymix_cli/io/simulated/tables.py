"""Write the count tables of a simulation, and its ground truth. Axes: M bins."""

from collections.abc import Callable, Iterator
from functools import cached_property
from itertools import chain
from pathlib import Path

import numpy as np
import pyarrow as pa

from copymix_cli.core.data import Bins, IntArray, SnvSites, StrArray
from copymix_cli.io.tables.arrow_conversion import to_arrow
from copymix_cli.io.tables.writer import build_arrow_table, write_batches, write_table
from copymix_cli.runtime.executor import Executor
from copymix_cli.simulation import Simulation
from copymix_cli.simulation.variants import (
    SimulatedVariants,
    draw_allele_counts,
    draw_snv_counts,
    get_somatic_carrier_mask,
)


class SimulationTableWriter:
    """Writes the tables into `directory`. Those with many rows per cell are streamed in blocks, in `table_format`."""

    def __init__(self, simulation: Simulation, directory: Path, table_format: str, executor: Executor) -> None:
        self.simulation, self.bins, self.cells = simulation, simulation.genome.bins, simulation.cells
        self.directory, self.table_format, self.executor = directory, table_format, executor

    def write_counts_and_truth(self) -> None:
        """Write the read counts, the cells' and the clones' copy numbers, the labels and the tree."""
        simulation, clones = self.simulation, self.simulation.clones
        self._write_in_blocks("reads", self._draw_reads_table)
        self._write_in_blocks("states", self._draw_states_table)
        labels = {"cell_id": self.cells.names, "clone": simulation.labels, "kind": self.cells.kind}
        write_table(build_arrow_table(labels | {"sample": simulation.samples}), self.directory / "labels.tsv")
        clone_indices = np.unique(self.cells.clone_index)  # omits clones without cells
        segments = _build_segment_table(
            "clone", clones.names[clone_indices], self.bins, clones.haplotypes[clone_indices]
        )
        write_table(segments, self.directory / "clone_states.tsv")
        if simulation.settings.model != "paper":
            (self.directory / "tree.nwk").write_text(clones.newick + "\n")

    def write_mutations(self, variants: SimulatedVariants) -> None:
        """Write a row for each somatic SNV that each clone carries."""
        clone_indices, site_indices = np.nonzero(get_somatic_carrier_mask(self.simulation, variants))
        clone_names = self.simulation.clones.names[clone_indices]
        columns = {"clone": clone_names, **_get_site_columns(variants.sites, site_indices)}
        write_table(build_arrow_table(columns), self.directory / "mutations.tsv")

    def write_snv_counts(self, variants: SimulatedVariants) -> None:
        """Write the REF and ALT counts of each cell at each site that it covers."""

        def draw_table(block: slice) -> pa.Table:
            cell_indices, site_indices, ref_count, alt_count = draw_snv_counts(self.simulation, variants, block)
            keys = {"cell_id": self.cells.names[cell_indices], **_get_site_columns(variants.sites, site_indices)}
            return build_arrow_table(keys | {"ref_count": ref_count, "alt_count": alt_count})

        self._write_in_blocks("snv_counts", draw_table)

    def write_allele_counts(self) -> None:
        """Write the A and B counts of each cell in each bin that it covers."""

        def draw_table(block: slice) -> pa.Table:
            cell_indices, bin_indices, a_count, b_count = draw_allele_counts(self.simulation, block)
            intervals = _get_interval_columns(self.bins, bin_indices, bin_indices)
            counts = {"a_count": a_count, "b_count": b_count}
            return build_arrow_table({"cell_id": self.cells.names[cell_indices]} | intervals | counts)

        self._write_in_blocks("alleles", draw_table)

    def _write_in_blocks(self, table_name: str, draw_table: Callable[[slice], pa.Table]) -> None:
        """Call `draw_table` on each block of cells in parallel, and write the results to one file in order."""
        tables = self.executor.imap_threads(draw_table, self.simulation.cell_blocks)
        reported_tables = self._iter_with_progress(tables, f"Writing {table_name}")
        first_table = next(reported_tables)
        path = self.directory / f"{table_name}.{self.table_format}"
        write_batches(chain([first_table], reported_tables), first_table.schema, path)

    def _iter_with_progress(self, tables: Iterator[pa.Table], stage: str) -> Iterator[pa.Table]:
        """Yield `tables`, and report the progress of `stage` after each."""
        for completed_count, table in enumerate(tables, 1):
            yield table
            self.executor.report_progress(stage, completed_count, len(self.simulation.cell_blocks))

    def _draw_states_table(self, block: slice) -> pa.Table:
        """Return the true copy-number segments of the cells of `block`."""
        haplotypes = self.simulation.draw_haplotypes(block)
        return _build_segment_table("cell_id", self.cells.names[block], self.bins, haplotypes)

    def _draw_reads_table(self, block: slice) -> pa.Table:
        """Return the read counts of `block`, with a row for each cell and bin."""
        simulation = self.simulation
        reads = simulation.draw_read_counts(block, simulation.draw_haplotypes(block))
        cell_indices = np.repeat(np.arange(len(reads), dtype=np.int32), len(self.bins))
        table = self._tiled_bin_table.slice(0, reads.size).add_column(3, "reads", to_arrow(reads.ravel()))
        table = table.add_column(0, "cell_id", _build_dictionary_array(self.cells.names[block], cell_indices))
        if simulation.settings.batches > 1:
            samples = to_arrow(simulation.samples[block]).dictionary_encode()
            table = table.append_column("sample", samples.take(cell_indices))
        return table

    @cached_property
    def _tiled_bin_table(self) -> pa.Table:
        """The bins' coordinates and tracks, repeated for each cell of a block. GC is -1 in a gap, as in gcCounter."""
        tracks = {name: np.nan_to_num(track, nan=-1).astype("f4") for name, track in self.simulation.tracks.items()}
        table = build_arrow_table(_get_interval_columns(self.bins, slice(None), slice(None)) | tracks)
        table = table.set_column(0, "chr", table["chr"].dictionary_encode())
        return pa.concat_tables([table] * self.simulation.cell_blocks[0].stop).combine_chunks()


def _build_dictionary_array(dictionary: StrArray, indices: IntArray) -> pa.DictionaryArray:
    return pa.DictionaryArray.from_arrays(to_arrow(indices), to_arrow(dictionary), safe=False)


def _get_interval_columns(
    bins: Bins, first_indices: IntArray | slice, last_indices: IntArray | slice
) -> dict[str, np.ndarray]:
    """Return the columns chr, start and end of the intervals from each first bin to each last bin, inclusive."""
    return {"chr": bins.contig[first_indices], "start": bins.start[first_indices], "end": bins.end[last_indices]}


def _get_site_columns(sites: SnvSites, indices: IntArray) -> dict[str, np.ndarray]:
    """Return the columns chr, pos, ref and alt of the sites at `indices`."""
    columns = {"chr": sites.contig, "pos": sites.position, "ref": sites.ref, "alt": sites.alt}
    return {name: column[indices] for name, column in columns.items()}


def _build_segment_table(name_column: str, names: StrArray, bins: Bins, haplotypes: IntArray) -> pa.Table:
    """Return a row for each run of bins over which `haplotypes` [names, 2, M] are constant."""
    is_segment_start = np.tile(bins.is_contig_start, (len(names), 1))
    is_segment_start[:, 1:] |= (haplotypes[..., 1:] != haplotypes[..., :-1]).any(axis=1)
    row, first_indices = np.nonzero(is_segment_start)
    last_indices = (np.roll(first_indices, -1) - 1) % len(bins)
    a, b = haplotypes[row, :, first_indices].T
    intervals = _get_interval_columns(bins, first_indices, last_indices)
    return build_arrow_table({name_column: names[row], **intervals, "state": a + b, "a": a, "b": b})
