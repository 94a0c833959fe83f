"""Which texts are spellings of one category."""

import re
import unicodedata
from collections import Counter, defaultdict
from functools import lru_cache

from zoo.data.schema import BLANK_TEXTS

_WORD_LETTERS = 3
_FULL_WIDTH = {code + 0xFEE0: code for code in range(0x21, 0x7F)}
"""Not NFKC, which would also turn 10² into 102."""


def canonical(text: str) -> str:
    """The name of a category: 1.0 is 1, and an accent has one form."""
    whole = re.fullmatch(r"(-?(?:0|[1-9]\d*))[.,]0{1,2}", text)
    return whole[1] if whole else unicodedata.normalize("NFC", text)


@lru_cache(maxsize=64)
def loose_codes(known: tuple[str, ...]) -> dict[str, float]:
    keys = [loose(name) for name in known]
    repeats = Counter(keys)
    return {key: float(code) for code, key in enumerate(keys) if repeats[key] == 1}


def plain(name: str) -> str:
    """Without the marks of how it was typed: full-width characters, doubled spaces, and a full stop after a word."""
    return re.sub(r"(?<=[^\W\d]{2})\.$", "", " ".join(name.translate(_FULL_WIDTH).split()))


def loose(name: str) -> str:
    """What two `plain` spellings of a category share, whatever their case, leading zeros and apostrophes."""
    name = plain(name.strip("'")).casefold()
    if re.fullmatch(r"-?(0|[1-9]\d*)[.,]\d+", name):
        return canonical(repr(float(name.replace(",", "."))))
    return (name.lstrip("0") or "0") if name.isdecimal() else {"true": "1", "false": "0"}.get(name, name)


def usual_cases(name: str) -> tuple[str, ...]:
    return name.lower(), name.upper(), name.capitalize(), name.title()


def merge_spellings(counts: Counter[str], column: str) -> tuple[Counter[str], str | None]:
    """The counts with each word under its commonest spelling; and a notice, if any names differ only in that.

    Case has a meaning in genotypes, ratings, units and keys. If any of the names may be such, all stay apart.
    """
    alike = defaultdict(list)
    for name, _ in counts.most_common():
        alike[loose(name)].append(name)
    shared = (names for names in alike.values() if len(names) > 1)
    if not (several := [names for names in shared if len({plain(name).casefold() for name in names}) < len(names)]):
        return counts, None
    example = f"In {column!r}, {' and '.join(map(repr, several[0]))} differ only in how they are typed"
    cased = [[*map(plain, names)] for names in several if len({*map(plain, names)}) > 1]
    if cased and (any(map(_may_be_codes, cased)) or all(len(names[0]) < _WORD_LETTERS for names in cased)):
        return counts, f"{example}. Such names are kept apart; if they mean the same, spell them alike."
    merged = counts.copy()
    for first, *rest in several:
        merged[first] += sum(merged.pop(name) for name in rest)
    return merged, f"{example}. Such names count as one; --categorical keeps them apart."


def _may_be_codes(names: list[str]) -> bool:
    letters = set(filter(str.isalpha, names[0].lower()))
    return len(letters) < 2 or any(name not in usual_cases(names[0]) or name in BLANK_TEXTS for name in names)
