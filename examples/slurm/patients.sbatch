#!/bin/bash
#SBATCH --job-name=copymix-patient
#SBATCH --cpus-per-task=4
#SBATCH --mem=8G
#SBATCH --time=4:00:00
#
# One patient for each task of an array that counts from 1. Each line of SHEET is a name, a tab, and that patient's BAMs.
#   sbatch --array=1-20 patients.sbatch SHEET REFERENCE RESULTS [OPTION OF copymix bin...]
set -euo pipefail
sheet=$1 reference=$2 results=$3
shift 3

IFS=$'\t\r' read -r patient bams <<<"$(sed -n "${SLURM_ARRAY_TASK_ID}p" "$sheet")"
folder=$results/${patient:?"$sheet has no line $SLURM_ARRAY_TASK_ID"}
copymix bin "$bams" --reference "$reference" -o "$folder/bins.parquet" --force "$@"
copymix fit "$folder/bins.parquet" -o "$folder/fit" --force
copymix report "$folder/fit" -o "$folder/report.html" --force
