"""From options to a fitted model and an honest measure of its error."""

import dataclasses
import functools
import math
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from sklearn.base import clone

import hornbeam as hb
from hornbeam._input import tables
from hornbeam._types import Array
from hornbeam.cli._console import Notes, counted, listed, progress_bar
from hornbeam.cli._settings import Algorithm, Settings, Task, flag_of, in_flags
from hornbeam.cli._tables.training import TrainingData

_MOST_NUMBERED_CLASSES = 10
_FOR_CLASSES = ("priors", "class_weight", "costs", "prune_on")
_FOR_FOLDS = ("cv", "random_state")


@dataclass
class Errors:
    measure: str
    training: float
    cross_validated: float | None = None
    standard_error: float | None = None
    folds: int = 0


@dataclass
class Trained:
    model: hb.Model
    task: Task
    reason: str
    errors: Errors
    confusion: hb.ConfusionMatrix | None


def choose_task(
    data: TrainingData, algorithm: Algorithm, settings: Settings, asked: Task | None
) -> tuple[Task, str]:
    """The task, and why it was chosen."""
    target = data.target.values
    if target.dtype.is_temporal():
        raise ValueError(
            f"the target {target.name!r} holds times; to take them as classes, "
            "name it in --categorical"
        )
    if asked is not None:
        return asked, "as --task says"
    if data.target_is_levels or not target.dtype.is_numeric():
        return Task.classification, "the target holds labels"
    if not (target.cast(pl.Float64) % 1 == 0).all():
        return Task.regression, "the target holds fractions"
    if settings.regression_accuracy is not None or (settings.criterion or "").endswith("_error"):
        return Task.regression, "as the settings imply"
    if algorithm != Algorithm.cart or any(
        getattr(settings, name) is not None for name in (*_FOR_CLASSES, "criterion")
    ):
        return Task.classification, "as the settings imply"
    distinct = target.n_unique()
    found = f"the target holds {counted(distinct, 'different whole number')}"
    if distinct <= min(_MOST_NUMBERED_CLASSES, max(2, len(target) // 2)):
        return Task.classification, f"{found}; see --task"
    return Task.regression, f"{found}; see --task"


def _target_for(task: Task, data: TrainingData) -> pl.Series:
    target = data.target.values
    if task == Task.classification:
        whole = not target.dtype.is_float() or (target % 1 == 0).all()
        return target if whole else target.cast(pl.String)
    if not target.dtype.is_numeric():
        raise ValueError(f"{data.target.where(0)}, but regression needs numbers")
    if len(infinite := target.cast(pl.Float64).is_infinite().arg_true()):
        raise ValueError(f"{data.target.where(infinite[0])}, but a target must be finite")
    return target


def _label(flag: str, text: str, labels: Sequence[Any]) -> Any:
    for label in labels:
        if text == str(label) or (isinstance(label, bool) and text.lower() == str(label).lower()):
            return label
        if isinstance(label, float) and text == f"{label:.0f}":
            return label
    raise ValueError(f"{flag} names {text!r}, but the classes are {listed(labels)}")


def _amounts(flag: str, items: list[str], form: str) -> dict[str, float]:
    amounts: dict[str, float] = {}
    for item in items:
        key, equals, number = item.rpartition("=")
        try:
            amount = float(number if equals else "")
        except ValueError:
            raise ValueError(f"{flag} takes {form}, got {item!r}") from None
        if amounts.setdefault(key, amount) != amount:
            raise ValueError(f"{flag} gives two values for {key!r}")
    return amounts


def _per_class(name: str, items: list[str], labels: Sequence[Any]) -> Any:
    flag = flag_of(name)
    if name == "class_weight" and items == ["balanced"]:
        return "balanced"
    if name != "costs":
        amounts = _amounts(flag, items, "LABEL=NUMBER")
        return {_label(flag, text, labels): amount for text, amount in amounts.items()}
    costs: dict[Any, dict[Any, float]] = {}
    names = set(map(str, labels))
    for pair, cost in _amounts(flag, items, "TRUE:PREDICTED=NUMBER").items():
        # A label may hold a colon itself.
        cuts = [(pair[:i], pair[i + 1 :]) for i, mark in enumerate(pair) if mark == ":"]
        if not cuts:
            raise ValueError(f"{flag} takes TRUE:PREDICTED=NUMBER, got {pair!r} before the =")
        true, predicted = next((cut for cut in cuts if names.issuperset(cut)), cuts[0])
        costs.setdefault(_label(flag, true, labels), {})[_label(flag, predicted, labels)] = cost
    return costs


def _estimator(algorithm: Algorithm, task: Task, settings: Settings, target: pl.Series) -> Any:
    if task == Task.regression and algorithm != Algorithm.cart:
        raise ValueError(
            f"{algorithm} only classifies; use --algorithm cart, or --task classification to take "
            f"each value of {target.name!r} as a class"
        )
    estimator = {
        Algorithm.cart: hb.CARTRegressor if task == Task.regression else hb.CARTClassifier,
        Algorithm.id3: hb.ID3Classifier,
        Algorithm.c45: hb.C45Classifier,
        Algorithm.c50: hb.C50Classifier,
    }[algorithm]()
    known = estimator.get_params()
    for name, value in dataclasses.asdict(settings).items():
        if value is None or (name in _FOR_FOLDS and name not in known):
            continue
        if name not in known:
            raise ValueError(f"{flag_of(name)} is not a setting of {algorithm} {task}")
        if isinstance(value, list):
            value = _per_class(name, value, target.unique().sort().to_list())
        elif name == "prune":
            rules = ("1se", "min", "none") if algorithm == Algorithm.cart else ("none",)
            if value not in rules:
                raise ValueError(f"--prune for {algorithm} takes {listed(rules)}, got {value!r}")
            value = value != "none" and value
        estimator.set_params(**{name: value})
    return estimator


class _Loss:
    """What the learner tries to keep small, so that the figures agree with its pruning table."""

    def __init__(
        self, model: hb.Model, settings: Settings, target: pl.Series, weights: Array
    ) -> None:
        self._absolute = settings.criterion == "absolute_error"
        self._brier = settings.prune_on == "brier"
        self.labels = list(model._labels)
        if not self.labels:
            self.name = f"mean {'absolute' if self._absolute else 'squared'} error"
            self.truth = target.cast(pl.Float64).to_numpy()
            return
        # The model lacks a class if C4.5 dropped all its rows, or if they all weigh nothing.
        known = set(self.labels)
        self.labels += [c for c in target.filter(weights > 0).unique().sort() if c not in known]
        self.truth = self.positions(target.cast(pl.String) if target.dtype == pl.Enum else target)
        factors, self._costs = model.class_factors, model.costs
        self._factors = np.ones(len(self.labels)) if factors is None else factors
        self.name = "Brier score" if self._brier else "error rate"
        if self._costs is not None and not self._brier:
            self.name = "mean cost"
        if factors is not None:
            self.name += ", weighted by class"

    def positions(self, labels: pl.Series) -> Array:
        known = pl.Series(self.labels).cast(labels.dtype)
        return labels.replace_strict(known, range(len(known)), default=0).to_numpy()

    def answers(self, model: hb.Model, source: tables.Source, n_jobs: int | None) -> Array:
        """Positions among all the classes, of which a fold's model may lack some."""
        ours = np.array([self.labels.index(label) for label in model._labels])
        return ours.take(model._class_positions(source, n_jobs))

    def of(self, model: hb.Model, source: tables.Source, n_jobs: int | None) -> Array:
        if not self.labels:
            misses = model.predict(source, n_jobs=n_jobs) - self.truth
            return np.asarray(np.abs(misses) if self._absolute else misses**2)
        if self._brier:
            shares = model.predict_proba(source, n_jobs=n_jobs)
            right = self.truth[:, None] == [self.labels.index(label) for label in model._labels]
            losses = ((shares - right) ** 2).sum(axis=1) + ~right.any(axis=1)
        else:
            said = self.answers(model, source, n_jobs)
            losses = said != self.truth if self._costs is None else self._costs[self.truth, said]
        return np.asarray(losses * self._factors[self.truth])


def _deal_folds(strata: Array, groups: Array | None, weights: Array, settings: Settings) -> Array:
    """A fold for each row that has weight: shuffled, and even in each class or in whole groups."""
    random = np.random.RandomState(settings.random_state % 2**32)  # its stream never changes
    used = np.flatnonzero(weights)
    folds = np.full(len(weights), -1)
    if groups is None:
        used = random.permutation(used)
        folds[used[np.argsort(strata[used], kind="stable")]] = np.arange(len(used)) % settings.cv
    else:
        ids, group_of_row = np.unique(groups[used], return_inverse=True)
        folds[used] = random.permutation(len(ids))[group_of_row] % settings.cv
    return folds


def _measured(losses: Array, weights: Array) -> tuple[float, float]:
    """The mean loss and its standard error."""
    mean = float(np.average(losses, weights=weights))
    cases = max(weights.sum(), np.count_nonzero(weights))
    return mean, math.sqrt(np.average((losses - mean) ** 2, weights=weights) / cases)


def _fit(estimator: Any, notes: Notes, *data: Any, **options: Any) -> hb.Model:
    with warnings.catch_warnings(record=True) as advice:
        warnings.simplefilter("always", hb.HornbeamWarning)
        try:
            model: hb.Model = estimator.fit(*data, **options).model_
        except (ValueError, TypeError) as error:
            raise ValueError(in_flags(str(error))) from error
    for warning in advice:
        notes.add(in_flags(str(warning.message)))
    return model


def _refuse_cuts(data: TrainingData) -> None:
    for values in data.features:
        fractions = values.dtype.is_float() and (values.fill_nan(None) % 1 != 0).arg_true()
        if values.name not in data.categorical and fractions is not False and len(fractions):
            where = data.target._replace(values=values).where(fractions[0])
            raise ValueError(f"{where}, but id3 takes only levels; --algorithm c45 finds cuts")


def learn(
    data: TrainingData, algorithm: Algorithm, asked: Task | None, settings: Settings, notes: Notes
) -> Trained:
    task, reason = choose_task(data, algorithm, settings, asked)
    target = _target_for(task, data)
    estimator = _estimator(algorithm, task, settings, target)
    estimator.set_params(categorical_features=data.categorical)
    if algorithm == Algorithm.id3:
        _refuse_cuts(data)
    prunes_by_folds = algorithm == Algorithm.cart and estimator.prune and estimator.cp is None
    if settings.cv == 1 or (settings.cv == 0 and prunes_by_folds):
        unless = ", unless --cp or --prune none is given" * (settings.cv == 0)
        raise ValueError(f"--cv must be at least 2{unless}")

    source = tables.open_table(data.features)
    source = source._replace(column=functools.cache(source.column))
    grouped = {"groups": data.groups} if prunes_by_folds else {}
    with progress_bar("Growing trees") as show:
        model = _fit(estimator, notes, source, target, data.weights, progress=show, **grouped)

    weights = np.ones(len(target)) if data.weights is None else data.weights
    loss = _Loss(model, settings, target, weights)
    errors = Errors(loss.name, _measured(loss.of(model, source, settings.n_jobs), weights)[0])
    if settings.cv:
        strata = loss.truth if task == Task.classification else np.zeros(len(target))
        folds = _deal_folds(strata, data.groups, weights, settings)
        errors.folds = int(folds.max()) + 1 if folds.max() > 0 else 0
    if errors.folds and prunes_by_folds:
        path = model.pruning_path
        chosen = path[path["index"] == model.pruned_tree_index][0]
        errors.cross_validated = chosen.cv_error.item()
        # Under Brier pruning cv_std compares subtrees, and says nothing of the score itself.
        errors.standard_error = None if settings.prune_on == "brier" else chosen.cv_std.item()
    elif errors.folds:

        def losses_without(held_out: Array) -> Array:
            rest = np.where(held_out, 0, weights)
            fitted = _fit(clone(estimator), Notes(quiet=True), source, target, rest)
            return loss.of(fitted, source, settings.n_jobs)

        losses = _held_out_losses(folds, losses_without)
        errors.cross_validated, errors.standard_error = _measured(losses, weights)

    confusion = None
    if task == Task.classification:
        confusion = hb.ConfusionMatrix(len(loss.labels))
        confusion.update(loss.truth, loss.answers(model, source, settings.n_jobs), data.weights)
        confusion = hb.ConfusionMatrix.from_matrix(confusion.matrix, labels=loss.labels)
    return Trained(model, task, reason, errors, confusion)


def _held_out_losses(folds: Array, losses_without: Callable[[Array], Array]) -> Array:
    losses, count = np.zeros(len(folds)), int(folds.max()) + 1
    with progress_bar("Cross-validating") as show:
        for fold in range(count):
            show(fold, count)
            held_out = folds == fold
            losses[held_out] = losses_without(held_out)[held_out]
    return losses
