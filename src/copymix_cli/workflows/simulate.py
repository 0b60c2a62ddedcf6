"""Simulate a cohort, and write its inputs and ground truth to a directory."""

import logging
from pathlib import Path

from copymix_cli.io.atomic import atomic_output
from copymix_cli.io.output_formats import DIRECTORY_FORMAT
from copymix_cli.io.simulated.tables import SimulationTableWriter
from copymix_cli.runtime.executor import Executor
from copymix_cli.simulation import SimulationSettings, simulate_cohort
from copymix_cli.simulation.variants import draw_variants

log = logging.getLogger(__name__)


def write_simulation(
    settings: SimulationSettings, output_directory: Path, table_format: str, force: bool, executor: Executor
) -> None:
    """Write the simulated counts and truth, with variant evidence either as BAMs or as count tables."""
    with atomic_output(output_directory, DIRECTORY_FORMAT, force) as temporary_directory:
        simulation = simulate_cohort(settings)
        variants = draw_variants(simulation)
        temporary_directory.mkdir()
        table_writer = SimulationTableWriter(simulation, temporary_directory, table_format, executor)
        table_writer.write_counts_and_truth()
        if settings.snvs:
            table_writer.write_mutations(variants)
        if settings.bams:
            from copymix_cli.io.simulated.alignments import write_alignments

            write_alignments(simulation, variants, temporary_directory, executor)
        else:
            if settings.snvs:
                table_writer.write_snv_counts(variants)
            if settings.alleles:
                table_writer.write_allele_counts()
    log.info("Wrote %d cells x %d bins to %s", settings.cells, settings.bins, output_directory)
