"""Reimplementations of other tools' GC corrections, for results that must agree with theirs."""
