"""Warnings are distinguishable from progress lines in a batch log. Uses subprocesses, since pytest captures logs."""

import subprocess
import sys
from pathlib import Path

import pandas as pd

COMMAND_SCRIPT = """
import logging, warnings
import click
from copymix_cli.cli.main import LazyCommandGroup, main
from copymix_cli.cli.context import command_context

@click.command()
def command():
    warnings.warn("at import")
    with command_context(2) as executor:
        logging.getLogger("copymix_cli.module").info("information")
        logging.getLogger("copymix_cli.module").warning("line %d\\nline %d", 1, 2)
        logging.getLogger("library").setLevel(logging.INFO)
        logging.getLogger("library").info("not shown")
        logging.getLogger("library").warning("from a library")
        executor.map_threads(lambda item: item and warnings.warn("from a thread", RuntimeWarning), [0, 1])
        executor.report_progress("Stage", 1, 1)

LazyCommandGroup.get_command = lambda *arguments: command
main(["fit"])
"""


def read_stderr_lines(*arguments):
    """Run Python with `arguments`, and return the lines of its standard error."""
    return subprocess.run([sys.executable, *arguments], capture_output=True, text=True, check=True).stderr.splitlines()


def test_warnings_from_every_source_have_the_prefix():
    assert [line.partition(" at <string>:")[0] for line in read_stderr_lines("-c", COMMAND_SCRIPT)] == [
        "Warning: at import (UserWarning",
        "information",
        "Warning: line 1",
        "Warning: line 2",
        "Warning: from a library",
        "Warning: from a thread (RuntimeWarning",
        "Stage: 1 of 1",
    ]


def test_fit_prefixes_only_its_warnings(tmp_path):
    reads = pd.read_csv(Path(__file__).parents[2] / "test_data/reads.tsv.gz", sep="\t")
    reads.drop(columns="gc").to_csv(tmp_path / "reads.tsv", sep="\t", index=False)
    arguments = ["fit", tmp_path / "reads.tsv", "--restarts", "1", "-j", "1", "-o", tmp_path / "fit"]
    lines = read_stderr_lines("-m", "copymix_cli", *arguments)
    assert any(line.startswith("Warning: No gc or normal column") for line in lines)
    assert "Restarts: 1 of 1" in lines
