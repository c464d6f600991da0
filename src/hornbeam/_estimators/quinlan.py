"""Quinlan's ID3, C4.5 and C5.0."""

from typing import Any, ClassVar, Self

from sklearn.utils import Tags

from hornbeam import _settings
from hornbeam._core import native
from hornbeam._estimators.base import Progress, TreeClassifier
from hornbeam._estimators.per_class import PerClass
from hornbeam._input import tables
from hornbeam._types import public


class _Quinlan(TreeClassifier):
    _learner: ClassVar[str]

    def _core_settings(self, data: native.Dataset) -> dict[str, Any]:
        return {}

    def fit(self, X: Any, y: Any, sample_weight: Any = None, *, progress: Progress = None) -> Self:
        """Train on X and y, which are read as `CARTClassifier.fit` reads them."""
        source = tables.open_table(X)
        data = self._dataset(
            tables.training_table(source, self.categorical_features), y, sample_weight
        )
        self._train(self._learner, source, data, self._core_settings(data), progress)
        return self


@public
class ID3Classifier(_Quinlan):
    """Information gain, a branch for each level, and no pruning.

    Every column is taken as levels, so a numeric one must hold whole numbers. A missing value
    counts as the node's commonest level.
    """

    _learner = "id3"

    def __init__(
        self, *, categorical_features: Any = "from_dtype", n_jobs: int | None = None
    ) -> None:
        self._keep(locals())

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.categorical = True
        return tags


@public
class C45Classifier(_Quinlan):
    """Gain ratio, numeric cuts and error-based pruning, after release 8 of C4.5.

    Parameters
    ----------
    confidence : float
        Above 0 and at most 0.5. Lower prunes more.
    min_cases : float
        At least two branches of a split must hold this many cases.
    prune, subtree_raising : bool
    missing : {"fractional", "most_common", "drop"}
        A row with a gap goes down every branch by weight, takes the node's commonest value, or is
        left out of training.
    thresholds : {"midpoint", "observed"}
        "observed" lowers each cut to a training value, as J48 does.
    categorical_features, n_jobs
        As for `CARTClassifier`.
    """

    _learner = "c45"

    def __init__(
        self,
        *,
        confidence: float = 0.25,
        min_cases: float = 2,
        prune: bool = True,
        subtree_raising: bool = True,
        missing: str = "fractional",
        thresholds: str = "midpoint",
        categorical_features: Any = "from_dtype",
        n_jobs: int | None = None,
    ) -> None:
        self._keep(locals())

    def _core_settings(self, data: native.Dataset) -> dict[str, Any]:
        return {
            "confidence": _settings.real("confidence", self.confidence),
            "min_cases": _settings.real("min_cases", self.min_cases),
            "prune": self.prune is not None and _settings.flag("prune", self.prune),
            "subtree_raising": _settings.flag("subtree_raising", self.subtree_raising),
            "missing": _settings.one_of(
                "missing", self.missing, "fractional", "most_common", "drop"
            ),
            "thresholds": _settings.one_of("thresholds", self.thresholds, "midpoint", "observed"),
        }


@public
class C50Classifier(_Quinlan):
    """Boosted C4.5-style trees that vote by confidence, after C5.0.

    Parameters
    ----------
    trials : int
        The most trees to grow.
    confidence, min_cases : float
        As for `C45Classifier`.
    group_levels : bool
        Whether levels may share a branch.
    early_stopping : bool
        Whether to stop once a tree is nearly perfect or no better than chance.
    costs : keyed by label or in class order, optional
        `costs[true][predicted]`.
    categorical_features, n_jobs
        As for `CARTClassifier`.
    """

    _learner = "c50"

    def __init__(
        self,
        *,
        trials: int = 10,
        confidence: float = 0.25,
        min_cases: float = 2,
        group_levels: bool = True,
        early_stopping: bool = True,
        costs: Any = None,
        categorical_features: Any = "from_dtype",
        n_jobs: int | None = None,
    ) -> None:
        self._keep(locals())

    def _core_settings(self, data: native.Dataset) -> dict[str, Any]:
        return {
            "trials": _settings.whole("trials", self.trials),
            "confidence": _settings.real("confidence", self.confidence),
            "min_cases": _settings.real("min_cases", self.min_cases),
            "group_levels": _settings.flag("group_levels", self.group_levels),
            "early_stopping": _settings.flag("early_stopping", self.early_stopping),
            "costs": PerClass(data, self.n_jobs).costs(self.costs),
        }
