"""`hornbeam masks`: score a folder of predicted masks against the truth."""

import heapq
import json
import math
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from copy import copy
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Annotated, Any

import typer
from PIL import Image

from hornbeam import ConfusionMatrix
from hornbeam._confusion.classes import OnVoid
from hornbeam._confusion.metrics import Over
from hornbeam._confusion.report import Table, amount, as_text, printable
from hornbeam._core.native import available_threads
from hornbeam.cli._console import counted, progress_bar, say
from hornbeam.cli._mask_files import Pair, pair_masks, read_mask
from hornbeam.cli._options import AsJson, option


@dataclass
class ImageScore:
    name: str
    mean_iou: float
    accuracy: float
    wrong: int


def masks(
    truth: Annotated[Path, typer.Argument(help="The folder of true masks, or one file.")],
    predicted: Annotated[Path, typer.Argument(help="The folder of predicted masks, or one file.")],
    classes: Annotated[int, option("N", "The classes are 0 to N - 1.")],
    ignore: Annotated[
        list[int] | None, option("LABEL", "Skip this true label. Repeatable.")
    ] = None,
    remap: Annotated[
        list[str] | None,
        option("OLD=NEW", "Relabel the truth: 255=1, or 1..150=0..149. Repeatable."),
    ] = None,
    on_void: Annotated[
        OnVoid, option("", "What a prediction of an ignored label counts as.")
    ] = "error",
    names: Annotated[Path | None, option("FILE", "A text file with one class name a line.")] = None,
    truth_suffix: Annotated[
        str, option("TEXT", "Read only true masks that end so; pair without it.")
    ] = "",
    predicted_suffix: Annotated[str, option("TEXT", "The same for predicted masks.")] = "",
    over: Annotated[
        Over, option("", "Average over classes in either side, the truth, or all.")
    ] = "either",
    exclude: Annotated[
        list[int] | None, option("CLASS", "Leave this class out of the means. Repeatable.")
    ] = None,
    worst: Annotated[int, option("N", "List the N images of lowest mean IoU.", min=0)] = 5,
    jobs: Annotated[
        int | None,
        option("--n-jobs --jobs N", "Threads that decode; by default one a core.", min=1),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Score predicted segmentation masks against the truth.

    Masks (PNG, TIFF or .npy) are paired by file name, in subfolders too. If any file is unpaired or
    cannot be counted, all such files are named and no scores are printed.
    """
    empty = ConfusionMatrix(
        classes,
        names=None if names is None else _read_names(names),
        ignore=ignore,
        remap=_parse_remap(remap or []),
        on_void=on_void,
        n_jobs=1,
    )
    means: dict[str, Any] = {"over": over, "exclude": exclude}
    empty.mean_iou(**means)  # refuses an unknown class before the work, not after it
    pairs, problems = pair_masks(truth, predicted, truth_suffix, predicted_suffix)
    if problems:
        _fail(problems, "masks pair by name; see --truth-suffix and --predicted-suffix")
    Image.MAX_IMAGE_PIXELS = None  # aerial and slide masks pass Pillow's limit

    def count(pair: Pair) -> ConfusionMatrix:
        labels = read_mask(pair.truth), read_mask(pair.prediction)
        try:
            return copy(empty).update(*labels)
        except (ValueError, TypeError) as error:
            raise ValueError(f"{pair.truth} and {pair.prediction}: {error}") from error

    total, scores = copy(empty), list[ImageScore]()
    results = _in_parallel(count, pairs, jobs or available_threads())
    with progress_bar("Counting") as show:
        for done, (pair, result) in enumerate(results):
            show(done, len(pairs))
            try:
                matrix = result.result()
            except ValueError as error:
                problems.append(str(error))
                continue
            total += matrix
            wrong = int(matrix.fn.sum())
            score = ImageScore(pair.name, matrix.mean_iou(**means), matrix.accuracy, wrong)
            if wrong > 0 and not math.isnan(score.mean_iou):
                scores = heapq.nsmallest(worst, [*scores, score], key=lambda s: s.mean_iou)
    if problems:
        _fail(problems, f"{len(problems)} of {len(pairs)} pairs could not be counted")

    if as_json:
        summary = {"images": len(pairs), **means, **total.to_dict(**means)}
        print(json.dumps({**summary, "worst": [asdict(score) for score in scores]}))
    else:
        print(f"{total.report(**means)}\n\n{_worst_images(scores, len(pairs))}")


def _fail(problems: list[str], summary: str) -> None:
    for problem in problems:
        say(problem)
    raise ValueError(f"nothing was scored: {summary}")


def _in_parallel(
    count: Callable[[Pair], ConfusionMatrix], pairs: list[Pair], threads: int
) -> Iterator[tuple[Pair, Future[ConfusionMatrix]]]:
    """Results in order, with only a few under way so that memory stays constant."""
    pool = ThreadPoolExecutor(threads)
    waiting: deque[tuple[Pair, Future[ConfusionMatrix]]] = deque()
    try:
        for pair in pairs:
            waiting.append((pair, pool.submit(count, pair)))
            if len(waiting) > 2 * threads:
                yield waiting.popleft()
        while waiting:
            yield waiting.popleft()
    finally:
        pool.shutdown(cancel_futures=True)


def _read_names(path: Path) -> list[str]:
    try:
        lines = path.read_text(encoding="utf-8-sig").splitlines()
    except UnicodeDecodeError:
        raise ValueError(f"{path} is not UTF-8 text; save it in that encoding") from None
    return [line.strip() for line in lines if line.strip()]


def _parse_remap(rules: list[str]) -> dict[int, int]:
    def span(text: str) -> range:
        first, dots, last = text.partition("..")
        return range(int(first), int(last if dots else first) + 1)

    remap: dict[int, int] = {}
    for rule in (rule for listing in rules for rule in listing.split(",")):
        try:
            old, new = map(span, rule.split("="))
        except ValueError:
            old = new = range(0)
        if not 0 < old.stop - old.start <= 1 << 20 or new.stop - new.start not in (1, len(old)):
            raise ValueError(f"--remap takes rules such as 255=1 or 1..150=0..149, got {rule!r}")
        for index, label in enumerate(old):
            target = new[index % len(new)]
            if remap.setdefault(label, target) != target:
                raise ValueError(f"--remap sends {label} to both {remap[label]} and {target}")
    return remap


def _worst_images(scores: list[ImageScore], images: int) -> str:
    total = counted(images, "image")
    rows = [
        [printable(s.name), f"{s.mean_iou:.4f}", f"{s.accuracy:.4f}", amount(s.wrong)]
        for s in scores
    ]
    header = [f"worst of {total}", "mean IoU", "accuracy", "wrong"]
    return as_text([Table([header, *rows])]) if rows else total
