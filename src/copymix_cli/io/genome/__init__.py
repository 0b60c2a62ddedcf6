"""Readers of reference sequences and genome annotations: FASTA, BED, bigWig, GTF and GFF3."""
