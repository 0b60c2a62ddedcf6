"""Protection against CSV injection: a string that a spreadsheet would evaluate is prefixed with an apostrophe.

A formula that already starts with apostrophes gets one more, so that escaping is reversible.
A signed number is not a formula, and is not escaped.
"""

import re

import pyarrow as pa
import pyarrow.compute as pc

FORMULA_PREFIX_PATTERN = r"('*[-=+@\t\r])"
SIGNED_NUMBER_PATTERN = r"^[-+]([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?$"
ESCAPE_SUBSTITUTION = (f"^{FORMULA_PREFIX_PATTERN}", r"'\1")  # (pattern, replacement)
UNESCAPE_SUBSTITUTION = (f"^'{FORMULA_PREFIX_PATTERN}", r"\1")


def escape_formula(name: str) -> str:
    """Return `name`, prefixed with an apostrophe if a spreadsheet would evaluate it as a formula."""
    return name if re.fullmatch(SIGNED_NUMBER_PATTERN, name) else re.sub(*ESCAPE_SUBSTITUTION, name)


def unescape_formula(name: str) -> str:
    """Return `name` without the apostrophe that `escape_formula` adds."""
    return re.sub(*UNESCAPE_SUBSTITUTION, name)


def escape_table_formulas(table: pa.Table) -> pa.Table:
    """Return `table` with every value of its string columns escaped."""
    return _substitute_in_string_columns(table, *ESCAPE_SUBSTITUTION)


def unescape_table_formulas(table: pa.Table) -> pa.Table:
    """Return `table` with every value of its string columns unescaped."""
    return _substitute_in_string_columns(table, *UNESCAPE_SUBSTITUTION)


def _substitute_in_string_columns(table: pa.Table, pattern: str, replacement: str) -> pa.Table:
    """Replace the regular expression `pattern` in every string of `table` that is not a signed number."""
    for index, field in enumerate(table.schema):
        value_type = getattr(field.type, "value_type", field.type)  # unwraps a dictionary type
        if value_type not in (pa.string(), pa.large_string()):
            continue
        # Values repeat, so only the distinct ones are searched.
        dictionaries = (chunk.dictionary_encode().dictionary for chunk in table[index].chunks)
        if any(pc.match_substring_regex(dictionary, pattern).true_count for dictionary in dictionaries):
            original = table[index].cast(pa.string())
            substituted = pc.replace_substring_regex(original, pattern, replacement)
            is_number = pc.match_substring_regex(original, SIGNED_NUMBER_PATTERN)
            table = table.set_column(index, field, pc.if_else(is_number, original, substituted).cast(field.type))
    return table
