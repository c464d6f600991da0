"""What every estimator shares: reading the data, training, and scoring through its model."""

import inspect
import warnings
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import DataConversionWarning
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from hornbeam._core import native
from hornbeam._input import frames, labels, tables
from hornbeam._model import Model
from hornbeam._render.svg import notebook_view
from hornbeam._types import Array, HornbeamWarning

Progress: TypeAlias = Callable[[int, int], object] | None


def _one_dimension(y: Any) -> Any:
    nested = isinstance(y, list) and y and isinstance(y[0], list | tuple)
    shape: tuple[int, ...] = np.shape(y) if nested else getattr(y, "shape", ())
    if len(shape) != 2:
        return y
    if shape[1] != 1:
        raise ValueError(f"y must have 1 dimension, a target for each row, got shape {shape}")
    message = "A column-vector y was passed when a 1d array was expected; its column is used."
    warnings.warn(message, DataConversionWarning, stacklevel=4)
    if nested:
        return [row[0] for row in y]
    if (frame := frames.as_frame(y)) is not None:
        return frame.get_column(frame.columns[0]).to_native()
    return (y if isinstance(y, np.ma.MaskedArray) else np.asarray(y))[:, 0]


def _read_weights(sample_weight: Any, rows: int, suffix: str) -> Array | None:
    if sample_weight is None:
        return None
    try:
        weights = np.ma.filled(np.asanyarray(sample_weight, np.float64), np.nan)
    except (TypeError, ValueError) as error:
        raise ValueError(f"sample_weight{suffix} must hold numbers: {error}") from None
    if weights.shape not in ((), (rows,)):
        raise ValueError(
            f"X{suffix} has {rows} rows, but sample_weight{suffix} has shape {weights.shape}"
        )
    return np.ascontiguousarray(np.broadcast_to(weights, rows))


class TreeEstimator(BaseEstimator):  # type: ignore[misc]
    n_jobs: int | None
    model_: Model

    def _keep(self, arguments: dict[str, Any]) -> None:
        """Store the constructor's arguments untouched, as scikit-learn requires."""
        self.__dict__.update({name: value for name, value in arguments.items() if name != "self"})

    def __setstate__(self, state: dict[str, Any]) -> None:
        """A pickle from before a parameter was added gets that parameter's default."""
        parameters = inspect.signature(type(self)).parameters.values()
        super().__setstate__(
            {p.name: p.default for p in parameters if p.default is not p.empty} | state
        )

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    @property
    def _repr_html_(self) -> Callable[[], str]:
        """Once fitted, the tree. Absent under scikit-learn's display="text"."""
        unfitted: Callable[[], str] = super()._repr_html_
        if not hasattr(self, "model_"):
            return unfitted
        return lambda: notebook_view(self.model_, repr(self))

    def _repr_mimebundle_(self, **kwargs: Any) -> dict[str, str]:
        drawn = {"text/html": self._repr_html_()} if hasattr(self, "_repr_html_") else {}
        return {"text/plain": repr(self), **drawn}

    def _dataset(
        self, table: native.Table, y: Any, sample_weight: Any, suffix: str = ""
    ) -> native.Dataset:
        """`suffix` ends the names of the arguments, for the sake of messages."""
        if y is None:
            raise ValueError(
                f"{type(self).__name__} requires y to be passed, but the target y is None"
            )
        target, label_type = labels.read_target(_one_dimension(y))
        if not isinstance(self, ClassifierMixin):
            if target.times is not None:
                raise TypeError("the target holds times; regression needs plain numbers")
            label_type = ""
        weights = _read_weights(sample_weight, table.rows, suffix)
        return native.Dataset(table, target, label_type, weights)

    def _train(
        self,
        learner: str,
        source: tables.Source,
        data: native.Dataset,
        settings: dict[str, Any],
        progress: Progress,
    ) -> None:
        core, advice = native.train(learner, data, settings, self.n_jobs, progress)
        for message in advice:
            warnings.warn(message, HornbeamWarning, stacklevel=3)
        self.model_ = Model(core)
        self.n_features_in_ = source.width
        self.__dict__.pop("feature_names_in_", None)
        if source.names is not None and all(isinstance(name, str) for name in source.names):
            self.feature_names_in_ = np.array(source.names, object)
        if isinstance(self, ClassifierMixin):
            self.classes_ = self.model_.classes

    def _checked(self, X: Any) -> tables.Source:
        """An estimator wants every column it was fitted on, used or not, as in scikit-learn."""
        check_is_fitted(self, "model_")
        source = tables.open_table(X)
        expected = self.model_._expected
        if source.names is not None and expected.named:
            if absent := set(expected.names).difference(source.text_names()):
                names = ", ".join(repr(name) for name in expected.names if name in absent)
                raise ValueError(f"X lacks columns that the model was fitted on: {names}")
        elif source.width != self.n_features_in_:
            raise ValueError(
                f"X has {source.width} features, but {type(self).__name__} is expecting "
                f"{self.n_features_in_} features as input"
            )
        return source

    def predict(self, X: Any) -> Array:
        """The answer for each row."""
        source = self._checked(X)
        return self.model_.predict(source, n_jobs=self.n_jobs)

    def apply(self, X: Any) -> Array:
        """The id of each row's leaf."""
        source = self._checked(X)
        return self.model_.apply(source, n_jobs=self.n_jobs)

    @property
    def feature_importances_(self) -> Array:
        check_is_fitted(self, "model_")
        return self.model_.feature_importances


class TreeClassifier(ClassifierMixin, TreeEstimator):  # type: ignore[misc]
    def predict_proba(self, X: Any) -> Array:
        """Class shares for each row, in the order of `classes_`."""
        source = self._checked(X)
        return self.model_.predict_proba(source, n_jobs=self.n_jobs)
