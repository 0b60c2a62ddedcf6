"""The ploidy of groups of cells: from integer copy numbers, event sizes, alleles and related groups."""
