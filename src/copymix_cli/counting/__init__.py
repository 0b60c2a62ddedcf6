"""Array computations of the counting commands: read binning, mappability, SNV likelihoods and phase blocks."""
