#!/bin/bash
#SBATCH --job-name=copymix-bin
#SBATCH --cpus-per-task=2
#SBATCH --mem=4G
#SBATCH --time=2:00:00
#
# One shard of the BAMs for each task of an array that counts from 1:
#   sbatch --array=1-8 bin.sbatch BAMS REFERENCE SHARDS RESULTS [OPTION...]
set -euo pipefail
bams=$1 reference=$2 shards=$3 results=$4
shift 4

# --force lets a requeued task replace its own part.
copymix bin "$bams" --reference "$reference" --shard "$SLURM_ARRAY_TASK_ID/$shards" \
    -o "$results/bins/part$SLURM_ARRAY_TASK_ID.parquet" --force "$@"
