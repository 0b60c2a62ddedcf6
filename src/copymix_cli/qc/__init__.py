"""Quality control of cells that have been assigned to the tree: doublets, noisy cells and outliers."""
