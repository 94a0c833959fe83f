"""A study's folder as its memory: what was asked for, and a row for each fit so far."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa

from zoo.data.files.writers import write_csv
from zoo.errors import ZooError
from zoo.studies.result import FITS, PLOT, SUMMARY
from zoo.system.files import staged, write_json
from zoo.training.checkpoints import require_same

_REQUEST = "study.json"


class Journal:
    """Every write replaces a whole file in one step, so a study that is killed loses only the fit in hand."""

    def __init__(self, folder: Path, request: dict[str, Any], measures: Iterable[str], overwrite: bool) -> None:
        self._folder = folder
        numbers = dict.fromkeys([*measures, "cpu_seconds"], "float64")
        self._types: dict[str, Any] = {"series": "str", "size": "int64", "seed": "int64", **numbers, "failure": "str"}
        self._rows: list[Any] = []
        if not (folder / _REQUEST).is_file():
            self._require_empty()
        elif overwrite:
            for name in (FITS, PLOT, SUMMARY):
                (folder / name).unlink(missing_ok=True)
        else:
            self._resume(request)
        self.write_json(_REQUEST, request)

    @property
    def fits(self) -> pd.DataFrame:
        return pd.DataFrame(self._rows, columns=list(self._types)).astype(self._types)

    @property
    def done(self) -> set[tuple[str, int, int]]:
        return {(row["series"], row["size"], row["seed"]) for row in self._rows}

    def add(self, series: str, size: int, seed: int, outcome: dict[str, Any]) -> None:
        self._rows.append({"series": series, "size": size, "seed": seed, **outcome})
        with staged(self._folder / FITS) as draft, draft.open("wb") as file:
            write_csv([pa.Table.from_pandas(self.fits, preserve_index=False)], file.write)

    def write_json(self, name: str, content: dict[str, Any]) -> None:
        with staged(self._folder / name) as draft:
            write_json(draft, content)

    def _require_empty(self) -> None:
        folder = self._folder
        if folder.is_file() or any(not path.name.startswith(".") for path in folder.glob("*")):
            raise ZooError(f"{folder} exists and holds no study. Choose a new or empty folder.")

    def _resume(self, request: dict[str, Any]) -> None:
        try:
            before = dict(json.loads((self._folder / _REQUEST).read_text(encoding="utf-8")))
            same_study = before["study"] == request["study"]
            if same_study and (self._folder / FITS).exists():
                fits = pd.read_csv(self._folder / FITS, dtype=self._types)
                self._rows = fits[list(self._types)].to_dict("records")
        except (ValueError, KeyError, TypeError) as error:
            raise ZooError(f"The study in {self._folder} is damaged ({error}). Start anew with --overwrite.") from error
        require_same(before, request if same_study else {"study": request["study"]}, self._folder)
