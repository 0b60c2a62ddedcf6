"""Summary tables of a fit, by gene, arm, focal event and sample. docs/export.md defines their columns."""
