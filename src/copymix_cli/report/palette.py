"""The colors of copy-number states, clones, samples and tracks, as #RRGGBB strings."""

from collections.abc import Iterable, Sequence
from colorsys import hls_to_rgb
from itertools import chain, count

import numpy as np

from copymix_cli.core.data import FloatArray, IntArray

type Legend = dict[str, str]  # color by label


def _parse_colors(codes: str) -> list[str]:
    """Return #RRGGBB for each whitespace-separated RRGGBB in `codes`."""
    return [f"#{code}" for code in codes.split()]


# States 0 to 7 have the colors of scgenome and SIGNALS. Higher states get darker here, whereas theirs get paler.
STATE_LOWER_BOUNDS = (0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 11, 20)
STATE_COLORS = dict(
    zip(
        [*map(str, range(9)), "9\N{EN DASH}10", "11\N{EN DASH}19", "20+"],
        _parse_colors("3182BD 9ECAE1 CCCCCC FDCC8A FC8D59 E34A33 B30000 980043 7A0177 450A8A 10106A 000000"),
        strict=True,
    )
)
ALLELIC_STATE_COLORS = {
    "A only (LOH)": "#1B7837",
    "More A": "#8CC78A",
    "Balanced": "#DDDDDD",
    "More B": "#B692CB",
    "B only (LOH)": "#6A1F7A",
    "No copies": "#000000",
}
BAF_STEP_COUNT = 10  # between 0 and 1. The ends and the middle have the colors of the allelic states
BAF_COLORS = dict(
    zip(
        [f"{step / BAF_STEP_COUNT:g}" for step in range(BAF_STEP_COUNT + 1)],
        _parse_colors("1B7837 3F9250 66AD6C 8CC78A BBD6B8 DDDDDD CCBCD5 B692CB 9C69B0 834395 6A1F7A"),
        strict=True,
    )
)
CLONE_COLORS = _parse_colors(
    "4E79A7 F28E2B 59A14F E15759 B07AA1 76B7B2 EDC948 9C755F FF9DA7 2F4B7C "
    "A0CBE8 FFBE7D 8CD17D B6992D 499894 D37295 D4A6C8 D7B5A6 A05195 665191"
)
SAMPLE_COLORS = _parse_colors(
    "44AA99 DDCC77 CC6677 332288 117733 88CCEE 882255 999933 AA4499 6699CC "
    "661100 EE8866 BBCC33 FFAABB 225555 99DDBB 666633 CCBBFF 000000 DDDDDD"
)
CATEGORICAL_COLORS = _parse_colors("E69F00 0072B2 009E73 CC79A7 56B4E9 D55E00 F0E442 444444")
SEQUENTIAL_COLORS = _parse_colors("FDE725 A0DA39 4AC16D 1FA187 277F8E 365C8D 46327E 440154")  # viridis, reversed
STATUS_COLORS = _parse_colors("222222 888888 555555 AAAAAA 3C3C3C 6E6E6E C4C4C4")
ALLELE_COLORS = {"a": "#1B7837", "b": "#8E3FA3", "major": "#D95F02", "minor": "#1B9E77"}
ALLELE_LABELS = {"a": "Haplotype A", "b": "Haplotype B", "major": "Major allele", "minor": "Minor allele"}
WGD_COLOR = "#B30000"
GAIN_COLOR = "#E34A33"
LOSS_COLOR = "#3182BD"
POINT_COLOR = "#9DB2C9"
SUPPORT_COLOR = "#2166AC"
FOREGROUND_COLOR = "#222222"
MUTED_COLOR = "#999999"
BACKGROUND_COLOR = "#FFFFFF"
GOLDEN_ANGLE_TURNS = (3 - 5**0.5) / 2  # the hue step that keeps successive hues furthest apart
GENERATED_LIGHTNESSES = (0.5, 0.33, 0.7)  # cycled, to distinguish similar hues
GENERATED_SATURATION = 0.8
LUMA_WEIGHTS = (0.3, 0.59, 0.11)  # of red, green and blue, rounded from ITU-R BT.601


def assign_colors(names: Iterable[str], colors: Sequence[str]) -> Legend:
    """Return a color for each of `names`: first from `colors`, and then generated."""
    return dict(zip(names, chain(colors, map(_generate_color, count())), strict=False))


def _generate_color(index: int) -> str:
    """Return the color at `index` of an endless sequence of distinct hues."""
    lightness = GENERATED_LIGHTNESSES[index % len(GENERATED_LIGHTNESSES)]
    return _format_hex_color(hls_to_rgb(index * GOLDEN_ANGLE_TURNS % 1, lightness, GENERATED_SATURATION))


def tint_color(color: str, strength: float) -> str:
    """Return the linear blend of white, at `strength` 0, and `color`, at `strength` 1."""
    return _format_hex_color(1 - strength * (1 - channel / 255) for channel in bytes.fromhex(color[1:]))


def choose_text_color(background_color: str) -> str:
    """Return the dark or light text color that contrasts with `background_color`."""
    luma = np.dot(list(bytes.fromhex(background_color[1:])), LUMA_WEIGHTS)
    return FOREGROUND_COLOR if luma > 255 / 2 else BACKGROUND_COLOR


def _format_hex_color(rgb: Iterable[float]) -> str:
    """Return #RRGGBB for channels in [0, 1]."""
    return f"#{bytes(round(255 * channel) for channel in rgb).hex().upper()}"


def get_state_color_indices(copy_number: FloatArray) -> IntArray:
    """Return the index into STATE_COLORS of each rounded `copy_number`; -1 for NaN."""
    max_state = STATE_LOWER_BOUNDS[-1]
    index_by_state = np.searchsorted(STATE_LOWER_BOUNDS, np.arange(max_state + 1), "right").astype(np.int8) - 1
    states = np.rint(np.fmin(np.fmax(copy_number, 0), max_state)).astype(np.uint8)  # fmax maps NaN to 0
    return np.where(np.isnan(copy_number), -1, index_by_state[states])


def get_baf_color_indices(baf: FloatArray) -> IntArray:
    """Return the index into BAF_COLORS of each `baf`; -1 for NaN."""
    return np.nan_to_num(np.rint(baf * BAF_STEP_COUNT), nan=-1).astype(np.int8)


def get_allelic_color_indices(a: FloatArray, b: FloatArray) -> IntArray:
    """Return the index into ALLELIC_STATE_COLORS of each pair of haplotype copy numbers; -1 for NaN."""
    conditions = [
        (a > 0) & (b == 0),
        (a > b) & (b > 0),
        (a == b) & (a > 0),
        (b > a) & (a > 0),
        (b > 0) & (a == 0),
        a + b == 0,
    ]
    return np.select(conditions, list(np.arange(len(conditions), dtype=np.int8)), -1)
