"""Reading the table that `train` learns from."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import polars as pl

from hornbeam._types import Array, Feature, FeatureKind
from hornbeam.cli._console import Notes, as_argument, counted, listed
from hornbeam.cli._options import Layout
from hornbeam.cli._settings import Roles
from hornbeam.cli._tables import cells, files, inference
from hornbeam.cli._tables.parts import Batch, Column, TableFile


@dataclass
class TrainingData:
    features: pl.DataFrame
    target: Column
    categorical: list[str]
    """The numeric columns to take as levels."""
    target_is_levels: bool
    weights: Array | None
    groups: Array | None
    validation: "TrainingData | None" = None


@dataclass
class _FoundRoles:
    """`Roles`, with each column under the name that the file gives it."""

    target: str
    weight: str | None
    groups: str | None
    features: list[str]
    categorical: list[str]
    numeric: list[str]
    ordered: dict[str, list[str]]

    @property
    def needed(self) -> list[str]:
        names = [*self.features, self.target, self.weight, self.groups]
        return [name for name in dict.fromkeys(names) if name is not None]


def _find_roles(part: TableFile, roles: Roles) -> _FoundRoles:
    def one(flag: str, name: str | None) -> str | None:
        return None if name is None else part.require(name, f"{flag} names")

    target = part.require(roles.target, "--target names")
    weight, groups = one("--sample-weight", roles.sample_weight), one("--groups", roles.groups)
    unused = {target, weight, groups, *part.select(roles.drop, "--drop")}
    features = [name for name in part.names if name not in unused]
    everything = part.means_all(roles.categorical)
    categorical = features if everything else part.select(roles.categorical, "--categorical")
    numeric = part.select(roles.numeric, "--numeric")
    ordered = {}
    for item in roles.ordered or ():
        name, _, order = item.partition("=")
        levels = [level.strip() for level in order.split(",")]
        if len(set(levels)) != len(levels) or len(levels) < 2:
            raise ValueError(f"--ordered takes each level once, as in size=S,M,L, got {item!r}")
        ordered[part.require(name, "--ordered names")] = levels
    if both := [name for name in numeric if name in categorical and not everything]:
        raise ValueError(f"--categorical and --numeric both name {both[0]!r}")
    return _FoundRoles(target, weight, groups, features, categorical, numeric, ordered)


def _read_all(
    path: Path, roles: Roles | _FoundRoles, layout: Layout, notes: Notes
) -> tuple[Batch, _FoundRoles]:
    """The columns that `roles` asks for, or that were chosen in the training table."""
    batches = list[Batch]()
    whose = "the files before it have" if isinstance(roles, Roles) else "the training table has"
    for file in files.list_files(path, notes):
        with files.open_part(file, path, layout, notes) as part:
            roles = _find_roles(part, roles) if isinstance(roles, Roles) else roles
            if part.header_looks_like_data():
                notes.add(
                    f"{part.file}: the header, {listed(part.names, 3)}, looks like data; if there "
                    "is no header, add --no-header"
                )
            names = {part.require(name, whose): name for name in roles.needed}
            batches += (b._replace(frame=b.frame.rename(names)) for b in part.batches(list(names)))
    assert isinstance(roles, _FoundRoles)
    if len({batch.typed for batch in batches}) > 1:
        raise ValueError(f"{path} holds both Parquet and other tables; train on one kind")
    try:
        frame = pl.concat([batch.frame for batch in batches], how="vertical_relaxed")
    except pl.exceptions.PolarsError as error:
        raise ValueError(f"the files in {path} differ in their columns' types: {error}") from None
    if frame.is_empty():
        raise ValueError(f"{path} has no rows")
    rows = np.concatenate([batch.rows for batch in batches])
    several = batches[0].file != batches[-1].file
    where = f"one of the files in {path}" if several else batches[0].file
    return Batch(frame, rows, where, batches[0].typed), roles


def _typed(column: Column, chosen: _FoundRoles, layout: Layout, notes: Notes) -> pl.Series:
    name = column.values.name
    if name in chosen.ordered:
        text = cells.read_levels(column, layout, chosen.ordered[name])
        if len(unknown := (~text.is_in(chosen.ordered[name])).arg_true()):
            raise ValueError(f"{column.where(unknown[0])}, which --ordered does not list")
        return text.cast(pl.Enum(chosen.ordered[name]))
    if name in chosen.numeric:
        return inference.as_numbers(column, layout)
    if name in chosen.categorical:
        return inference.as_levels(column, layout)
    return inference.infer(column, layout, notes, is_target=name == chosen.target)


def _features(
    table: Batch, chosen: _FoundRoles, layout: Layout, notes: Notes
) -> Iterator[pl.Series]:
    empty = []
    for name in chosen.features:
        column = table.column(name)
        values = _typed(column, chosen, layout, notes)
        if not values.count():
            empty.append(name)
            continue
        told = name in chosen.categorical or name in chosen.numeric or name in chosen.ordered
        if not told and inference.looks_like_identifier(values):
            seen = (
                f"{column.where(values.is_not_null().arg_true()[0])} and looks like an identifier"
            )
            flag = as_argument(name)
            if cells.is_text(values):
                notes.add(
                    f"{seen}, so it is left out as by --drop {flag}; --categorical {flag} keeps it"
                )
                continue
            notes.add(
                f"{seen}; --drop {flag} leaves it out, and --numeric {flag} says it is not one"
            )
        yield values
    if empty:
        notes.add(f"left out, as they hold no values: {listed(empty)}")


def read_weights(column: Column, layout: Layout) -> Array:
    weights = inference.as_numbers(column, layout).cast(pl.Float64).to_numpy()
    if len(bad := np.flatnonzero(~(np.isfinite(weights) & (weights >= 0)))):
        raise ValueError(f"{column.where(int(bad[0]))}, but a weight must be a number from 0 up")
    return weights


def _with_target(
    whole: Batch, target: pl.Series, notes: Notes, of: str = ""
) -> tuple[Batch, Column]:
    """The rows whose target is not missing."""
    present = cells.nan_as_null(target).is_not_null()
    table, target = (
        (whole, target) if present.all() else (whole.filter(present), target.filter(present))
    )
    if target.is_empty():
        raise ValueError(f"{table.file}: the target {target.name!r} has no values")
    if len(lost := np.setdiff1d(whole.rows, table.rows)) or len(target) < len(whole.rows):
        first = f" (the first is row {lost[0]})" if len(lost) else ""
        notes.add(
            f"left out {counted(len(whole.rows) - len(target), 'row')}{of} with no target{first}"
        )
    return table, Column(target, table.rows, table.file, table.typed)


def _read_like(known: pl.Series, column: Column, layout: Layout) -> pl.Series:
    """The column in the type of the training table's, whatever its own few values suggest."""
    dtype = known.dtype
    kind: FeatureKind = "numeric"
    if isinstance(dtype, pl.Datetime):
        kind = "instant" if dtype.time_zone else "datetime"
    elif dtype.is_temporal():
        kind = "date" if dtype == pl.Date else "duration"
    elif not dtype.is_numeric():
        return cells.read_as(
            Feature("", "categorical", tuple(known.drop_nulls().unique())), column, layout
        )
    return cells.read_as(Feature("", kind), column, layout)


def _read_validation(
    path: Path, training: TrainingData, chosen: _FoundRoles, layout: Layout, notes: Notes
) -> TrainingData:
    chosen = replace(chosen, features=training.features.columns, groups=None)
    whole, _ = _read_all(path, chosen, layout, notes)
    truth = _read_like(training.target.values, whole.column(chosen.target), layout)
    table, target = _with_target(whole, truth, notes, f" of {path}")
    for known in training.features:
        if known.dtype.is_numeric():
            cells.note_doubtful_points(table.column(known.name), layout, notes)
    features = [_read_like(known, table.column(known.name), layout) for known in training.features]
    weights = None if chosen.weight is None else read_weights(table.column(chosen.weight), layout)
    return replace(training, features=pl.DataFrame(features), target=target, weights=weights)


def read_training_data(
    path: Path, validation: Path | None, roles: Roles, layout: Layout, notes: Notes
) -> TrainingData:
    whole, chosen = _read_all(path, roles, layout, notes)
    truth = _typed(whole.column(chosen.target), chosen, layout, notes)
    table, target = _with_target(whole, truth, notes)
    features = pl.DataFrame(list(_features(table, chosen, layout, notes)))
    if not features.width:
        raise ValueError(f"{table.file} has no column to learn from beside {truth.name!r}")
    groups = None
    if chosen.groups is not None:
        ids = inference.as_levels(table.column(chosen.groups), layout)
        if len(absent := ids.is_null().arg_true()):
            where = table.column(chosen.groups).where(absent[0])
            raise ValueError(f"{where}, but --groups needs a group for every row")
        groups = ids.rank("dense").to_numpy()
    data = TrainingData(
        features,
        target,
        [name for name in chosen.categorical if name in features and name not in chosen.numeric],
        chosen.target in chosen.categorical,
        None if chosen.weight is None else read_weights(table.column(chosen.weight), layout),
        groups,
    )
    if validation is not None:
        data.validation = _read_validation(validation, data, chosen, layout, notes)
    return data
