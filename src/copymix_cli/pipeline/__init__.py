"""The stages of `fit` and `assign`, from a cohort to the columns of the result tables."""
