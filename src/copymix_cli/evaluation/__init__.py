"""Metrics of a fit. docs/evaluate.md defines each; one that the data leave undefined is None."""

type Metrics = dict[str, float | int | None]
