"""Breiman's classification and regression trees."""

from typing import Any, Self

from sklearn.base import RegressorMixin

from hornbeam import _settings
from hornbeam._core import native
from hornbeam._estimators import hold_out
from hornbeam._estimators.base import Progress, TreeClassifier, TreeEstimator
from hornbeam._estimators.per_class import PerClass
from hornbeam._input import tables
from hornbeam._types import public

_WHOLE = (
    "min_samples_split",
    "min_samples_leaf",
    "min_samples_level",
    "max_categories",
    "max_surrogates",
)


class _CART(TreeEstimator):
    def _task_settings(self, data: native.Dataset) -> dict[str, Any]:
        raise NotImplementedError

    def _shared_settings(self) -> dict[str, Any]:
        settings: dict[str, Any] = {
            name: _settings.whole(name, getattr(self, name)) for name in _WHOLE
        }
        for name, check in (
            ("max_depth", _settings.whole),
            ("max_leaf_nodes", _settings.whole),
            ("cp", _settings.real),
        ):
            value = getattr(self, name)
            settings[name] = None if value is None else check(name, value)
        return settings | {
            "min_impurity_decrease": _settings.real(
                "min_impurity_decrease", self.min_impurity_decrease
            ),
            "missing": _settings.one_of("missing", self.missing, "surrogate", "learned"),
            "prune": _settings.one_of("prune", self.prune, "1se", "min", None, False) or None,
            "truncate": _settings.flag("truncate", self.truncate),
            "linear_splits": _settings.flag("linear_splits", self.linear_splits),
            "random_state": hold_out.seed_of(self.random_state),
        }

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        groups: Any = None,
        X_val: Any = None,
        y_val: Any = None,
        sample_weight_val: Any = None,
        progress: Progress = None,
    ) -> Self:
        """Grow a tree and prune it.

        Parameters
        ----------
        X : array, data frame or mapping of columns
            Text, categories, dates and missing values are taken as they are.
        y : array, series or list
        sample_weight : array, optional
            Frequencies: weight 2 is the row twice, and weight 0 leaves it out.
        groups : array, optional
            Rows of one group stay in one fold.
        X_val, y_val, sample_weight_val : optional
            Choose the subtree on these rows, instead of by cross-validation.
        progress : callable, optional
            Called now and then with the number of trees finished and the number planned.
        """
        settings = self._shared_settings()
        source = tables.open_table(X)
        data = self._dataset(
            tables.training_table(source, self.categorical_features), y, sample_weight
        )
        settings |= self._task_settings(data)
        settings["validation"] = self._validation(source, X_val, y_val, sample_weight_val)
        needs_folds = (
            settings["prune"] and settings["cp"] is None and settings["validation"] is None
        )
        settings |= hold_out.fold_settings(
            self.cv if needs_folds else 10, X, y, groups, source.rows
        )
        self._train("cart", source, data, settings, progress)
        return self

    def _validation(
        self, source: tables.Source, X: Any, y: Any, weights: Any
    ) -> native.Dataset | None:
        if X is None and y is None and weights is None:
            return None
        if X is None or y is None:
            raise ValueError("a validation set needs both X_val and y_val")
        expected = tables.Expected(
            source.text_names(), source.names is not None, range(source.width)
        )
        table = tables.scoring_table(tables.open_table(X), expected)
        return self._dataset(table, y, weights, "_val")


@public
class CARTClassifier(_CART, TreeClassifier):
    """A classification tree, pruned by cross-validation.

    docs/reference.md describes every parameter, and docs/methods.md the formulas.

    Parameters
    ----------
    criterion : {"gini", "entropy", "twoing", "ordered_twoing"}
    max_depth, min_samples_split, min_samples_leaf, min_impurity_decrease
        Limits on growing, as in scikit-learn. Sizes count rows.
    max_leaf_nodes : int, optional
        Choose only among subtrees of at most this many leaves.
    categorical_features : "from_dtype", "all", or names, positions or a mask
        Numeric columns to take as levels. Text, categories and booleans always are.
    max_categories : int
        Up to this many levels in a node, every subset is tried where no shortcut is exact.
    min_samples_level : int
        A level with fewer rows in a node counts as missing there.
    missing : {"surrogate", "learned"}
    max_surrogates : int
    priors, class_weight, costs : keyed by label or in class order, optional
        A class's total mass; a multiplier for its rows, or "balanced"; `costs[true][predicted]`.
    prune : {"1se", "min", None}
    prune_on : {"error", "brier"}
    cv : int, fold ids, (train, test) pairs or a splitter
    cp : float, optional
        Prune at this relative complexity, without cross-validation.
    truncate : bool
        False keeps the cut branches, so that `model_.pruned` can choose a larger subtree.
    linear_splits : bool
    n_jobs, random_state
        Threads never change the result. The seed only shuffles the folds.

    Attributes
    ----------
    model_ : Model
    classes_, feature_importances_, n_features_in_, feature_names_in_
    """

    def __init__(
        self,
        *,
        criterion: str = "gini",
        max_depth: int | None = None,
        min_samples_split: int = 2,
        min_samples_leaf: int = 1,
        max_leaf_nodes: int | None = None,
        min_impurity_decrease: float = 0.0,
        categorical_features: Any = "from_dtype",
        max_categories: int = 12,
        min_samples_level: int = 1,
        missing: str = "surrogate",
        max_surrogates: int = 5,
        priors: Any = None,
        class_weight: Any = None,
        costs: Any = None,
        prune: str | bool | None = "1se",
        prune_on: str = "error",
        cv: Any = 10,
        cp: float | None = None,
        truncate: bool = True,
        linear_splits: bool = False,
        n_jobs: int | None = None,
        random_state: Any = 0,
    ) -> None:
        self._keep(locals())

    def _task_settings(self, data: native.Dataset) -> dict[str, Any]:
        per_class = PerClass(data, self.n_jobs)
        balanced = isinstance(self.class_weight, str) and self.class_weight == "balanced"
        return {
            "criterion": _settings.one_of(
                "criterion", self.criterion, "gini", "entropy", "twoing", "ordered_twoing"
            ),
            "prune_on": _settings.one_of("prune_on", self.prune_on, "error", "brier"),
            "priors": per_class.vector("priors", self.priors),
            "class_weight": per_class.vector(
                "class_weight", None if balanced else self.class_weight, 1.0
            ),
            "balance_classes": balanced,
            "costs": per_class.costs(self.costs),
        }


@public
class CARTRegressor(RegressorMixin, _CART):  # type: ignore[misc]
    """A regression tree, pruned by cross-validation.

    Parameters
    ----------
    criterion : {"squared_error", "absolute_error"}
        Leaves answer with the mean or with the median.
    regression_accuracy : float
        A node is not split if every target is this close to its value.

    The other parameters and the attributes are those of `CARTClassifier`.
    """

    def __init__(
        self,
        *,
        criterion: str = "squared_error",
        max_depth: int | None = None,
        min_samples_split: int = 2,
        min_samples_leaf: int = 1,
        max_leaf_nodes: int | None = None,
        min_impurity_decrease: float = 0.0,
        regression_accuracy: float = 0.0,
        categorical_features: Any = "from_dtype",
        max_categories: int = 12,
        min_samples_level: int = 1,
        missing: str = "surrogate",
        max_surrogates: int = 5,
        prune: str | bool | None = "1se",
        cv: Any = 10,
        cp: float | None = None,
        truncate: bool = True,
        linear_splits: bool = False,
        n_jobs: int | None = None,
        random_state: Any = 0,
    ) -> None:
        self._keep(locals())

    def _task_settings(self, data: native.Dataset) -> dict[str, Any]:
        return {
            "criterion": _settings.one_of(
                "criterion", self.criterion, "squared_error", "absolute_error"
            ),
            "regression_accuracy": _settings.real("regression_accuracy", self.regression_accuracy),
        }
