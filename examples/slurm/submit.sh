#!/bin/bash
# Bin per-cell BAMs in a job array, then pool and fit them once every shard has succeeded.
#   submit.sh BAMS REFERENCE SHARDS RESULTS [OPTION OF copymix bin...]
set -euo pipefail
here=$(dirname "$0") shards=$3 results=$4

array=$(sbatch --parsable --array="1-$shards" "$here/bin.sbatch" "$@")
sbatch --dependency="afterok:${array%%;*}" --kill-on-invalid-dep=yes "$here/fit.sbatch" "$shards" "$results"
