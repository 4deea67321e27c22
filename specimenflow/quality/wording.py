"""Counts and lists as messages show them."""

from collections.abc import Iterable


def count(number: int, noun: str) -> str:
    """
    >>> count(1, "row"), count(1200, "row")
    ('1 row', '1,200 rows')
    """
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def listed(names: Iterable[object], most: int = 8) -> str:
    """
    >>> listed(["slag", "sand", "water"], most=2)
    '"slag", "sand" and 1 more'
    """
    quoted = [f'"{name}"' for name in names]
    if len(quoted) > most:
        quoted[most:] = [f"{len(quoted) - most} more"]
    return " and ".join(filter(None, [", ".join(quoted[:-1]), *quoted[-1:]]))
