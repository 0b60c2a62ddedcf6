#!/bin/bash
#SBATCH --job-name=copymix-fit
#SBATCH --cpus-per-task=2
#SBATCH --mem=8G
#SBATCH --time=1:00:00
#
# Pool the parts, fit and report:
#   sbatch fit.sbatch SHARDS RESULTS
set -euo pipefail
shards=$1 results=$2

# Named one by one, so that a missing part is an error and a stale one is left out.
parts=()
for shard in $(seq "$shards"); do
    parts+=("$results/bins/part$shard.parquet")
done
copymix fit "${parts[@]}" -o "$results/fit" --force
copymix report "$results/fit" -o "$results/report.html" --force
