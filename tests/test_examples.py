"""Tests of the pipelines in examples/, from simulated BAM and CRAM files to a report."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pysam
import pytest

EXAMPLES_DIRECTORY = Path(__file__).parent.parent / "examples"
SEARCH_PATH = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"


def run_command(working_directory, *command, **environment):
    """Run `command` with this interpreter's scripts first on PATH, and raise if it fails."""
    subprocess.run(command, cwd=working_directory, env=os.environ | {"PATH": SEARCH_PATH, **environment}, check=True)


def run_sbatch_script(working_directory, script_name, *arguments, **environment):
    """Run a script of examples/slurm directly with bash, as one Slurm task would."""
    run_command(working_directory, "bash", EXAMPLES_DIRECTORY / "slurm" / script_name, *arguments, **environment)


def convert_to_cram(bam_directory, reference_path, output_directory):
    """Encode against a temporary copy of the reference, so that the path in the CRAM header does not resolve."""
    output_directory.mkdir()
    temporary_reference = Path(shutil.copy(reference_path, output_directory))
    for bam_path in bam_directory.glob("*.bam"):
        cram_path = str(output_directory / f"{bam_path.stem}.cram")
        pysam.view("-C", "-T", str(temporary_reference), "-o", cram_path, str(bam_path), catch_stdout=False)
        pysam.index(cram_path)
    temporary_reference.unlink()


def assert_clones_recovered(cohort_directory, output_name):
    """Assert that the subdirectory `output_name` has a report, and a fit whose clones are the simulated ones."""
    cells = pd.read_csv(cohort_directory / output_name / "fit/cells.tsv", sep="\t")
    true_labels = pd.read_csv(cohort_directory / "labels.tsv", sep="\t")
    joined = cells.merge(true_labels, on="cell_id", suffixes=("_fitted", "_true"))
    assert len(joined) == 24
    assert joined["clone_fitted"].nunique() == joined.groupby(["clone_fitted", "clone_true"]).ngroups == 2
    assert (cohort_directory / output_name / "report.html").stat().st_size


@pytest.fixture(scope="module")
def cohort_directory(tmp_path_factory):
    """Return a directory, with a space in its name, that holds a simulated cohort as both BAM and CRAM files."""
    directory = tmp_path_factory.mktemp("examples") / "my cohort"
    options = "--cells 24 --bins 200 --clones 2 --snvs 20 --bams per-cell --reads-per-cell 8000"
    run_command(directory.parent, "copymix", "simulate", "-o", directory, *options.split())
    convert_to_cram(directory / "bams", directory / "reference.fa", directory / "crams")
    return directory


@pytest.mark.skipif(not shutil.which("snakemake", path=SEARCH_PATH), reason="Snakemake is not installed")
@pytest.mark.parametrize("input_name", ["bams", "crams"])
def test_snakemake_workflow_recovers_clones(cohort_directory, input_name):
    output_name = f"results_{input_name}"
    config = [f"bams={cohort_directory / input_name}", "reference=reference.fa", "sites=snvs.vcf", "bin_size=10kb"]
    config.append(f"results={output_name}")
    snakefile_path = EXAMPLES_DIRECTORY / "snakemake/Snakefile"
    command = ["snakemake", "--snakefile", snakefile_path, "--cores", "2", "--config", *config]
    run_command(cohort_directory, *command, XDG_CACHE_HOME=str(cohort_directory / "cache"))
    assert_clones_recovered(cohort_directory, output_name)


def test_slurm_job_array_recovers_clones(cohort_directory):
    for task_id, input_name in ("1", "bams"), ("2", "crams"):
        arguments = [cohort_directory / input_name, "reference.fa", "2", "array", "--bin-size", "10kb"]
        run_sbatch_script(cohort_directory, "bin.sbatch", *arguments, SLURM_ARRAY_TASK_ID=task_id)
    run_sbatch_script(cohort_directory, "fit.sbatch", "2", "array")
    assert_clones_recovered(cohort_directory, "array")


def test_slurm_job_per_patient_recovers_clones(cohort_directory):
    (cohort_directory / "patients.tsv").write_bytes(b"other\tmissing\r\npatient 2\tcrams\r\n")
    arguments = ["patients.tsv", "reference.fa", "patients", "--bin-size", "10kb"]
    run_sbatch_script(cohort_directory, "patients.sbatch", *arguments, SLURM_ARRAY_TASK_ID="2")
    assert_clones_recovered(cohort_directory, "patients/patient 2")
