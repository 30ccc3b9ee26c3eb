"""Several names in one option."""

from collections.abc import Sequence


def listed(given: Sequence[str] | None) -> list[str]:
    names = (name.strip().lower() for text in given or () for name in text.split(","))
    return list(dict.fromkeys(filter(None, names)))
