"""The exception that stands for a user's mistake, and help in wording it."""

import difflib
from collections.abc import Iterable


class ZooError(ValueError):
    """Something the user can put right. The command prints the message alone, with no traceback."""


class FolderTakenError(ZooError):
    """A folder that was to be written is in use."""


class DamagedModelError(ZooError):
    """A stored model is not as it was written."""


def suggest(word: str, known: Iterable[str]) -> str:
    """A sentence that names the nearest of `known` to a mistyped word, or else lists them."""
    names = list(known)
    by_folded = {name.casefold(): name for name in names}
    longer = [name for name in by_folded if name.startswith(word.casefold())]
    if nearest := longer if len(longer) == 1 else difflib.get_close_matches(word.casefold(), by_folded, n=1):
        return f"Did you mean {by_folded[nearest[0]]!r}?"
    more = f" and {len(names) - 20} more" if len(names) > 20 else ""
    return f"Choose from: {', '.join(names[:20])}{more}."
