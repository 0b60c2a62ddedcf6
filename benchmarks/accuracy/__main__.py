"""Run the accuracy benchmarks, as `python -m benchmarks.accuracy [SEED]`. Each seed gives new cohorts."""

import sys
import tempfile
from itertools import count
from pathlib import Path

from threadpoolctl import threadpool_limits

from benchmarks.accuracy import cells, clones, hard, phasing

DEFAULT_FIRST_SEED = 920_000
SEED_STRIDE = 100  # exceeds the number of cohorts in a run, so that two runs share none


def main():
    seeds = count(SEED_STRIDE * int(sys.argv[1]) if len(sys.argv) > 1 else DEFAULT_FIRST_SEED)
    with tempfile.TemporaryDirectory() as directory, threadpool_limits(1):
        work_directory = Path(directory)
        trials = clones.benchmark_clustering(work_directory, seeds)
        clones.benchmark_calibration(work_directory, seeds, trials)
        cells.benchmark_bad_cells(work_directory, seeds)
        cells.benchmark_private_events(work_directory, seeds)
        hard.benchmark_hard_cohorts(work_directory, seeds)
        phasing.benchmark_phasing(work_directory, seeds)


if __name__ == "__main__":
    main()
