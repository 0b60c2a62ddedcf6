"""Run a copymix command on Dask workers that Slurm starts, and release them when it ends.

python with_dask.py WORKER_COUNT fit bins.parquet -o fit

Set the partition, account and network interface in ~/.config/dask/jobqueue.yaml.
"""

import subprocess
import sys

from dask_jobqueue import SLURMCluster

if __name__ == "__main__":
    worker_count, *copymix_arguments = sys.argv[1:]
    with SLURMCluster(cores=1, processes=1, memory="4GB", walltime="02:00:00") as cluster:
        cluster.scale(int(worker_count))
        cluster.wait_for_workers(1)  # the other workers connect when Slurm starts their jobs
        exit_code = subprocess.call(["copymix", *copymix_arguments, "--scheduler", cluster.scheduler_address])
    sys.exit(exit_code)
