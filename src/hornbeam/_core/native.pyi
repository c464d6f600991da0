from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypedDict, final, type_check_only

from numpy.typing import NDArray

from hornbeam._importers.plain import PlainNode, PlainSchema, PlainSubtree
from hornbeam._input.columns import Column
from hornbeam._types import FeatureKind, Level, SplitKind

MAX_CONFUSION_CLASSES: int
MAX_FEATURES: int

def available_threads() -> int: ...

@final
class ConfusionCounter:
    def __new__(
        cls,
        n_classes: int,
        *,
        labels: Sequence[int] = (),
        remap: dict[int, int] | None = None,
        ignore: Sequence[int] = (),
        ignore_unknown: bool = False,
        void_is_miss: bool = False,
    ) -> ConfusionCounter: ...
    def add(
        self,
        totals: NDArray[Any],
        truth: NDArray[Any],
        prediction: NDArray[Any],
        weights: NDArray[Any] | None,
        n_jobs: int | None,
    ) -> None: ...

def factorize(items: list[Any]) -> tuple[NDArray[Any], list[Any]]: ...

@final
class Table:
    @staticmethod
    def from_matrix(
        values: NDArray[Any], missing: NDArray[Any] | None = None, categorical: Iterable[int] = ()
    ) -> Table: ...
    @staticmethod
    def from_columns(columns: list[Column], rows: int, named: bool) -> Table: ...
    @property
    def rows(self) -> int: ...

@type_check_only
class Header(TypedDict):
    learner: str
    named: bool
    target: str
    classes: list[Level]
    label_type: str
    n_trees: int
    fractional: bool
    pruned_tree_index: int

@type_check_only
class NodeFields(TypedDict):
    first_child: int
    n_children: int
    fallback: int
    tn: int
    n_samples: int
    label: int
    value: float
    weight: float
    share: float
    risk: float
    counts: list[float]

@type_check_only
class SplitFields(TypedDict):
    kind: SplitKind
    feature: int
    inversed: bool
    threshold: float
    clearance: float
    levels: list[tuple[int, int]]
    terms: list[tuple[int, float]]
    improvement: float
    agreement: float
    gain_ratio: float

@final
class Model:
    @staticmethod
    def load(path: bytes) -> Model: ...
    @staticmethod
    def from_bytes(data: bytes) -> Model: ...
    def save(self, path: bytes) -> None: ...
    def to_bytes(self) -> bytes: ...
    def pruned(self, index: int) -> Model: ...
    def pruned_to_leaves(self, at_most: int) -> Model: ...
    def pruned_to_cp(self, cp: float) -> Model: ...
    def header(self) -> Header: ...
    def class_factors(self) -> list[float]: ...
    def costs(self) -> list[float]: ...
    def features(self) -> list[tuple[str, FeatureKind, list[Level]]]: ...
    def used_features(self) -> list[int]: ...
    def feature_importances(self) -> list[float]: ...
    def pruning_path(self) -> list[tuple[int, float, float, int, float, float, float]]: ...
    def tree_size(self, tree: int) -> tuple[int, int, int]: ...
    def node_fields(self, tree: int, position: int) -> NodeFields: ...
    def splits(self, tree: int, position: int) -> list[SplitFields]: ...

def assemble(
    learner: str,
    schema: PlainSchema,
    nodes: Sequence[PlainNode],
    pruning_path: Sequence[PlainSubtree],
    pruned_tree_index: int,
) -> Model: ...

@final
class Scorer:
    def __new__(cls, model: Model) -> Scorer: ...
    def predict_values(self, table: Table, n_jobs: int | None) -> NDArray[Any]: ...
    def predict_labels(
        self, table: Table, labels: NDArray[Any], n_jobs: int | None
    ) -> NDArray[Any]: ...
    def predict_proba(self, table: Table, n_jobs: int | None) -> NDArray[Any]: ...
    def apply(self, table: Table, n_jobs: int | None) -> NDArray[Any]: ...
    def count_gaps(self, table: Table, n_jobs: int | None) -> list[tuple[int, int, int]]: ...
    def probabilities(self, tree: int, node: int) -> list[float]: ...
    def confidence(self, tree: int, node: int) -> float: ...

@final
class RowScorer:
    def __new__(
        cls, model: Model, scorer: Scorer, labels: list[Any], as_table: Callable[[Any], Table]
    ) -> RowScorer: ...
    def predict(self, row: Any) -> Any: ...
    def trace(self, row: Any) -> list[tuple[int, int, int, int, float]]: ...

@final
class Dataset:
    def __new__(
        cls, table: Table, target: Column, label_type: str, weights: NDArray[Any] | None
    ) -> Dataset: ...
    def classes(self, n_jobs: int | None) -> tuple[list[Level], str]: ...

def train(
    learner: str,
    data: Dataset,
    settings: dict[str, Any],
    n_jobs: int | None,
    progress: Callable[[int, int], object] | None,
) -> tuple[Model, list[str]]: ...
