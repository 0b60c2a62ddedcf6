"""Readers and writers of binned read counts. Every input dialect is assembled into one `Cohort`."""
