"""The largest problems that copymix accepts. docs/limits.md states them."""

MAX_CELL_COUNT = 2_000_000
MAX_BIN_COUNT = 5_000_000
MAX_STATE_COUNT = 64
MAX_POSITION = 2**40 - 1  # bases; so that a contig index and a position fit in one 64-bit key
