"""Genome builds and their detection, the annotation of bins, sex and the germline copy number."""
