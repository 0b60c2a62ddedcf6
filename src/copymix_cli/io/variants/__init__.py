"""Readers and writers of variant sites, and of per-cell allele counts and SNV likelihoods."""
