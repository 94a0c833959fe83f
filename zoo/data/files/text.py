"""A text file, compressed or not, as blocks of whole lines in UTF-8."""

import codecs
from collections.abc import Callable, Iterator
from functools import partial
from itertools import chain
from pathlib import Path

import pyarrow as pa

from zoo.errors import ZooError
from zoo.system.memory import require_memory

Decoder = Callable[[bytes, bool], str]

_ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252")
# No detector tells the Windows code pages apart on a table's few words. So these Western characters, whose bytes are
# everyday letters in Central European or Turkish text (ò is the Czech ň), are read only if the user names cp1252.
_UNSURE = "ŒœŸ¥ª¯³¹º¼¾¿ÆÈÊÌÏÐÑÒÕØÙÛÝÞæèêìïðñòõøùûýþ"
_WESTERN = "".join("\ufffe" if c in _UNSURE + "\ufffd" else c for c in bytes(range(256)).decode("cp1252", "replace"))


def read_blocks(path: Path, origin: str, encoding: str | None, size: int) -> Iterator[bytes]:
    """Blocks of about `size` bytes. Without an `encoding`, the first block that is more than ASCII shows which."""
    decode, rest = _decoder(encoding) if encoding else None, b""
    with pa.input_stream(path, compression="detect") as file:
        for raw in chain(iter(partial(file.read, size), b""), [b""]):
            if not decode and (not raw.isascii() or 0 in raw[:2]):
                decode = _detect(raw)
            try:
                text = decode(raw, not raw).encode() if decode else raw
            except UnicodeError as error:
                raise ZooError(
                    f"{origin} is not {encoding or 'UTF-8 or UTF-16'} text. Name its encoding with --encoding: "
                    "on Windows it is cp1252 in Western Europe and the Americas, and cp1250 in Central Europe."
                ) from error
            if end := max(text.rfind(b"\n"), text.rfind(b"\r", 0, -1)) + 1:
                yield b"".join((rest, memoryview(text)[:end]))
                rest = text[end:]
            elif len(rest := rest + text) > 1 << 24:
                require_memory(100 * len(rest), f"A line of {origin}", "Is it a table?")
    if rest:
        yield rest


def _detect(raw: bytes) -> Decoder:
    import chardet  # slow to start, and most files are plain ASCII

    found = chardet.detect(raw, include_encodings=_ENCODINGS, max_bytes=len(raw), compat_names=False)["encoding"]
    if found == "cp1252":
        return lambda raw, final: codecs.charmap_decode(raw, "strict", _WESTERN)[0]
    return _decoder(found or "utf-8")


def _decoder(encoding: str) -> Decoder:
    return codecs.getincrementaldecoder("utf-8-sig" if encoding == "utf-8" else encoding)().decode
