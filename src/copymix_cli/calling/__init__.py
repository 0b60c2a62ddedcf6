"""Integer copy number in every bin, of clones, subclones and single cells."""
