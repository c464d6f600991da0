"""Levels, cuts and conditions in words."""

import datetime as dt
import math
import re
from collections.abc import Mapping

import numpy as np

from hornbeam._nodes import Feature, Split

_PLAIN_TEXT = re.compile(r"[^\s,{}'\"]+( [^\s,{}'\"]+)*")
_MICROSECONDS_A_DAY = 86_400_000_000
_LATEST_TIME = 2.0**62


def quoted(value: object) -> str:
    """A name, level or label: bare, unless that could be misread."""
    if isinstance(value, str) and not (_PLAIN_TEXT.fullmatch(value) and value.isprintable()):
        return repr(value)
    return str(value)


def amount(weight: float) -> str:
    return f"{weight:.0f}" if weight.is_integer() and weight < 1e15 else f"{weight:.6g}"


def _number(cut: float, clearance: float) -> str:
    """With enough digits to fall between the same two training values as the cut."""
    for digits in range(6, 18):
        rounded = float(f"{cut:.{digits}g}")
        if abs(rounded - cut) <= clearance / 2:
            return repr(rounded).removesuffix(".0")
    return repr(cut)


def threshold_text(split: Split, feature: Feature) -> str:
    cut = split.threshold or 0.0
    if feature.kind == "numeric" or not abs(cut) < _LATEST_TIME:
        return _number(cut, split.clearance)
    if feature.kind == "date":
        return str(np.datetime64(math.floor(cut / _MICROSECONDS_A_DAY), "D"))
    # The roundest time that still falls between the same training values.
    step = next(
        (step for step in (_MICROSECONDS_A_DAY, 1_000_000) if cut % step <= split.clearance), 1
    )
    whole = int(cut // step) * step
    if feature.kind == "duration":
        return ("-" if whole < 0 else "") + str(dt.timedelta(microseconds=abs(whole)))
    unit = {_MICROSECONDS_A_DAY: "D", 1_000_000: "s", 1: "us"}[step]
    text = str(np.datetime64(whole // step, unit)).replace("T", " ")  # type: ignore[call-overload]
    return text + (" UTC" if feature.kind == "instant" else "")


def tested_text(split: Split) -> str:
    """The column that a split tests, or its sum of terms."""
    if not split.terms:
        return quoted(split.feature)
    parts = []
    for name, coefficient in split.terms:
        factor = "" if abs(coefficient) == 1 else f"{_number(abs(coefficient), 0)} * "
        parts.append(f"{'-' if coefficient < 0 else '+'} {factor}{quoted(name)}")
    text = " ".join(parts)
    return text[2:] if text[0] == "+" else "-" + text[2:]


def condition(split: Split, branch: int, schema: Mapping[str, Feature]) -> str:
    """What a row satisfies if the split sends it down this branch."""
    tested = tested_text(split)
    if split.levels is not None:
        levels = [quoted(level) for level in split.levels[branch]]
        if not levels:
            return f"{tested} is missing"
        return (
            f"{tested} = {levels[0]}"
            if len(levels) == 1
            else f"{tested} in {{{', '.join(levels)}}}"
        )
    above = bool(branch) != split.inversed
    if split.threshold == math.inf:
        return f"{tested} is {'missing' if above else 'present'}"
    return f"{tested} {'>' if above else '<='} {threshold_text(split, schema[split.feature])}"
