"""Streaming a table to a model: its columns, in its types, with a count of what is lacking."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from hornbeam._confusion.report import Table, as_text, printable
from hornbeam._input import tables
from hornbeam._model import Model, Predictions
from hornbeam._types import Feature
from hornbeam.cli._console import Notes, counted, listed
from hornbeam.cli._options import Layout
from hornbeam.cli._tables import cells, files
from hornbeam.cli._tables.parts import Batch, Column, TableFile


class ScoredBatch(NamedTuple):
    scored: Predictions
    others: Batch
    """The other columns that were asked for, as the file has them."""


def labels_of(model: Model) -> pl.Series:
    classes = model.classes
    assert classes is not None
    if classes.dtype.kind in "mM":
        unit = np.datetime_data(classes.dtype)[0]
        fits = unit == "ns" or (unit == "D" and classes.dtype.kind == "M")
        return pl.Series(classes if fits else classes.astype(f"{classes.dtype.kind}8[us]"))
    if classes.dtype.kind in "biu":
        return pl.Series(classes)
    labels = [label.decode() if isinstance(label, bytes) else label for label in model.labels]
    if all(isinstance(label, str) for label in labels):
        return pl.Series(labels, dtype=pl.Enum(labels))
    return pl.Series(labels, strict=False)


class TableScorer:
    """Beside the model's columns it reads those to `keep`, and the `required` ones.

    Each of the last comes with the words that say what it is for.
    """

    def __init__(
        self,
        model: Model,
        path: Path,
        layout: Layout,
        notes: Notes,
        n_jobs: int | None,
        *,
        keep: Sequence[str] = (),
        required: Mapping[str, str] | None = None,
        proba: bool = False,
        leaves: bool = False,
    ) -> None:
        self._model, self._path, self._layout, self._notes = model, path, layout, notes
        self._n_jobs, self._keep, self._required = n_jobs, keep, required or {}
        self._others, self._proba, self._leaves = dict(self._required), proba, leaves
        self.rows = 0
        self._missing, self._unseen = Counter[str](), Counter[str]()
        self._examples: dict[str, object] = {}

    def __iter__(self) -> Iterator[ScoredBatch]:
        for file in files.list_files(self._path, self._notes):
            with files.open_part(file, self._path, self._layout, self._notes) as part:
                if self._keep and not self._others:
                    names = (
                        part.names
                        if part.means_all(self._keep)
                        else part.select(self._keep, "--keep")
                    )
                    self._others = dict.fromkeys(names, "--keep names")
                features = self._locate(part)
                others = {name: part.require(name, who) for name, who in self._others.items()}
                wanted = list(dict.fromkeys([*features.values(), *others.values()]))
                for batch in part.batches(wanted or part.names[:1]):
                    kept = [batch.frame[found].alias(name) for name, found in others.items()]
                    yield ScoredBatch(
                        self._score(batch, features), batch._replace(frame=pl.DataFrame(kept))
                    )

    def _locate(self, part: TableFile) -> dict[str, str]:
        """The file's name for each column that the model uses."""
        used, every = self._model.used_features, self._model.features
        headless = self._layout.no_header and bool(part.head)
        if headless or not (self._model.has_feature_names or all(map(part.find, used))):
            taken = {part.find(name) for name in self._required}
            rest = [name for name in part.names if name not in taken]
            if len(rest) == len(every):
                self._notes.add(f"the columns are taken, in order, as {listed(every, 4)}")
                in_order = dict(zip(every, rest, strict=True))
                return {name: in_order[name] for name in used}
            if not (headless and all(name.isdecimal() for name in every)):
                raise ValueError(
                    f"{part.file} has {counted(len(rest), 'column')} to score, which cannot be "
                    f"matched in order with the model's {len(every)}; name them in a header, as "
                    f"{listed(every, 4)}"
                )
            part.require(max(every, key=int), "the training table had")
        found = {name: part.require(name, "the model needs") for name in used}
        for name, column in found.items():
            if column != name and column in every:
                raise ValueError(f"{part.file} has no column {name!r}, which the model needs")
        return found

    def _score(self, batch: Batch, found: dict[str, str]) -> Predictions:
        schema = self._model.schema
        columns = {name: batch.column(found[name]) for name in found}
        typed = {name: cells.read_as(schema[name], columns[name], self._layout) for name in found}
        for name, column in columns.items():
            if not self.rows and schema[name].kind == "numeric":
                cells.note_doubtful_points(column, self._layout, self._notes)
        source = tables.open_table(
            {name: s.to_numpy() if s.dtype.is_float() else s for name, s in typed.items()}
        )
        source = source._replace(rows=len(batch.rows))
        try:
            scored = self._model.predict_all(
                source,
                probabilities=self._proba,
                leaves=self._leaves,
                gaps=True,
                n_jobs=self._n_jobs,
            )
        except TypeError as error:
            raise TypeError(f"{batch.file}: {error}") from None
        self.rows += source.rows
        for name, (missing, unseen) in (scored.gaps or {}).items():
            self._missing[name] += missing
            self._unseen[name] += unseen
            if unseen:
                self._look_at_unseen(schema[name], columns[name]._replace(values=typed[name]))
        return scored

    def _look_at_unseen(self, feature: Feature, column: Column) -> None:
        known = set(feature.levels)
        if feature.name not in self._examples:
            levels = column.values.unique(maintain_order=True).drop_nulls()
            self._examples[feature.name] = next(
                (v for v in levels if v not in known and v == v), ""
            )
        padded = {
            level.lstrip("0") or "0": level
            for level in feature.levels
            if isinstance(level, str) and level.isdigit() and level[0] == "0"
        }
        lost = [short for short in padded if short not in known]
        if lost and len(found := column.values.cast(pl.String).is_in(lost).arg_true()):
            raise ValueError(
                f"{column.where(found[0])}, where the model knows "
                f"{padded[column.values[found[0]]]!r}; the leading zeros were lost, so save the "
                "column as text"
            )

    def as_dict(self) -> dict[str, Any]:
        gaps = {
            name: {"missing": self._missing[name], "unseen": self._unseen[name]}
            for name in self._model.used_features
        }
        return {"rows": self.rows, "empty_rows": self._notes.empty_rows, "gaps": gaps}

    def summary(self) -> str:
        """How many rows were read, and what the model had to do without."""
        lines = [f"scored {counted(self.rows, 'row')}"]
        if self._notes.empty_rows:
            lines[0] += f", and skipped {counted(self._notes.empty_rows, 'empty row')}"
        rows = [
            [
                printable(name),
                repr(self._examples[name])[:40] if name in self._examples else "",
                *(self._share(counts[name]) for counts in (self._missing, self._unseen)),
            ]
            for name in self._model.used_features
            if self._missing[name] or self._unseen[name]
        ]
        if not rows:
            return f"{lines[0]}; no value that the model uses was missing or unseen"
        header = ["column", "first unseen level", "missing", "unseen"]
        if not self._examples:
            return f"{lines[0]}\n" + as_text([Table([[r[0], *r[2:]] for r in (header, *rows)])])
        return f"{lines[0]}\n" + as_text([Table([header, *rows], text_columns=2)])

    def _share(self, count: int) -> str:
        return f"{count:,} ({count / self.rows:.1%})" if count else "0"
