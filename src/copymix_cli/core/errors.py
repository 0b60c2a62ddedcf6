"""The exceptions that users see. Each message names the file, the position and the cause."""

from collections.abc import Mapping


class CopymixError(Exception):
    """Invalid data, or a system failure. The exit status is 1."""


class UsageError(CopymixError):
    """An invalid option or combination of options. The exit status is 2."""


def raise_first_usage_error(conditions: Mapping[str, object]) -> None:
    """Raise UsageError with the first message in `conditions` whose value is truthy."""
    for message, is_violated in conditions.items():
        if is_violated:
            raise UsageError(message)
