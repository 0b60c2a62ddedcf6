"""Compare the cell names and labels of user-edited tables, whatever their Unicode encoding."""

import unicodedata
from collections.abc import Iterable

# Soft hyphen, zero-width space, bidirectional controls, word joiner and byte-order mark.
INVISIBLE_CODE_POINTS = (0xAD, 0x200B, 0x200E, 0x200F, *range(0x202A, 0x202F), 0x2060, 0xFEFF)
HYPHENS = "\N{HYPHEN}\N{NON-BREAKING HYPHEN}\N{MINUS SIGN}"
TRANSLATION_TABLE = dict.fromkeys(INVISIBLE_CODE_POINTS, "") | dict.fromkeys(map(ord, HYPHENS), "-")


def normalize_name(name: str) -> str:
    """Return `name` in NFC, trimmed, without invisible characters, and with ASCII hyphens and single ASCII spaces."""
    return unicodedata.normalize("NFC", " ".join(name.translate(TRANSLATION_TABLE).split()))


def resolve_names(names: Iterable[str], known_names: Iterable[str]) -> list[str]:
    """Replace each of `names` with the entry of `known_names` that has the same normalized form, if there is one.

    An exact match takes precedence, so two known names with one normalized form stay distinct.
    """
    exact_names = set(known_names)
    by_normalized_name = {normalize_name(name): name for name in sorted(exact_names)}
    return [name if name in exact_names else by_normalized_name.get(normalize_name(name), name) for name in names]
