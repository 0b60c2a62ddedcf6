"""The accuracy of `copymix fit` with default options on simulated cohorts, against general-purpose methods."""
