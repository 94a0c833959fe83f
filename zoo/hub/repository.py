"""A repository's address, and the Hub's client with its failures put in the user's terms."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from zoo.errors import ZooError
from zoo.model.run_folder import EXPORTS
from zoo.model.summary import printable

MODEL_FILE = EXPORTS["zoo"]
_SCHEME = "hf://"
_LOG_IN = "run `hf auth login`, or set HF_TOKEN"


def is_address(name: object) -> bool:
    return isinstance(name, str) and name.startswith(_SCHEME)


@dataclass(frozen=True)
class Repository:
    """`id` is OWNER/NAME, and `revision` a branch, a tag or a commit."""

    id: str
    revision: str | None = None

    @classmethod
    def at(cls, address: str) -> "Repository":
        word = r"\w[\w.-]*"
        if not (found := re.fullmatch(rf"{_SCHEME}({word}/{word})(?:@({word}(?:/{word})*))?", address, re.ASCII)):
            raise ZooError(f"A model on the Hub is hf://OWNER/NAME or hf://OWNER/NAME@REVISION, not {address!r}.")
        return cls(*found.groups())

    def __str__(self) -> str:
        return f"{_SCHEME}{self.id}" + (f"@{self.revision}" if self.revision else "")

    @contextmanager
    def client(self) -> Iterator[Any]:
        """An `HfApi`. What goes wrong in the block becomes a `ZooError`."""
        try:
            from huggingface_hub import HfApi, errors
        except ImportError as error:
            raise ZooError(f'{self} needs the extra `hub`: in a clone, run pip install ".[hub]".') from error
        from zoo.version import __version__

        try:
            yield HfApi(library_name="descent-zoo", library_version=__version__)
        except ZooError:
            raise
        except (OSError, ValueError, RuntimeError, errors.HTTPError) as error:
            raise ZooError(self._explain(error, errors)) from error

    def _explain(self, error: Exception, errors: Any) -> str:
        reasons = {
            errors.GatedRepoError: f"is gated. Ask for access on its page, and then {_LOG_IN}",
            errors.RepositoryNotFoundError: f"does not exist, or is private. Check the name, or {_LOG_IN}",
            errors.RevisionNotFoundError: "names no branch, tag or commit of that repository",
            errors.RemoteEntryNotFoundError: f"is no model of descent-zoo: it has no {MODEL_FILE}",
            errors.LocalTokenNotFoundError: f"can only be published with a token that may write: {_LOG_IN}",
            errors.OfflineModeIsEnabled: "cannot be reached while HF_HUB_OFFLINE is set",
        }
        if reason := next((text for kind, text in reasons.items() if isinstance(error, kind)), None):
            return f"{self} {reason}."
        cause = error.__cause__ if isinstance(error, errors.LocalEntryNotFoundError) and error.__cause__ else error
        if isinstance(cause, errors.HfHubHTTPError) and cause.response.status_code in (401, 403):
            return f"The Hub refused your token for {self}. With one that has the right, {_LOG_IN}."
        detail = printable(" ".join(str(cause).split()))[:300]
        if isinstance(error, errors.LocalEntryNotFoundError):
            return f"{self} is not in the cache, and the Hub cannot be reached: {detail}"
        return f"Cannot use {self}: {detail}"
