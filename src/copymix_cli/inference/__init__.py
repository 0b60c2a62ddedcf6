"""The search for the tree that maximises the objective, the assignment of cells to it, and its cut into clones."""
