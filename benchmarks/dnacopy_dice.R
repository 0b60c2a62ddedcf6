# Call each cell with DNAcopy and a ploidy grid, and build a tree with DICE's distance and balanced minimum evolution.
# Usage: Rscript dnacopy_dice.R COUNTS.tsv TREE.nwk, where the columns of COUNTS are chr and then one per cell.
suppressPackageStartupMessages({library(DNAcopy); library(ape)})
arguments <- commandArgs(trailingOnly = TRUE)
counts <- read.delim(arguments[1], check.names = FALSE)
contigs <- as.integer(factor(counts$chr, unique(counts$chr)))
ploidies <- seq(1.5, 6, 0.05)  # Ginkgo's grid

call_cell <- function(reads) {
  depth <- (reads + 1) / mean(reads + 1)
  segments <- segment(CNA(log(depth), contigs, seq_along(depth)), verbose = 0)$output
  segment_indices <- rep(seq_len(nrow(segments)), segments$num.mark)
  segmented_depth <- ave(depth, segment_indices, FUN = median)
  segmented_depth <- segmented_depth / mean(segmented_depth)
  errors <- sapply(ploidies, function(ploidy) sum((segmented_depth * ploidy - round(segmented_depth * ploidy))^2))
  round(segmented_depth * ploidies[which.min(errors)])
}

set.seed(1)
states <- sapply(counts[-1], call_cell)
distances <- apply(states, 2, function(cell) colSums(sqrt(abs(states - cell))))
write.tree(fastme.bal(as.dist(distances), spr = TRUE), arguments[2])
