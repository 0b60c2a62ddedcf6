"""Read BAM and CRAM files: identify their cells, count reads in bins and at sites, and split records by clone."""
