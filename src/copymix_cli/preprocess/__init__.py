"""Preprocessing of read counts: bin masks, cell filters, bias correction, S-phase detection, phasing and windows."""
