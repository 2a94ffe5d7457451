"""Summaries that a few disturbed rounds can't move."""

import math
import statistics
from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Summary:
    """`spread` is half the interquartile range, as a share of the median.

    `low` and `high` bound the median with 95% confidence, given six values or more.
    """

    median: float
    spread: float
    low: float
    high: float


def summarise(values: Sequence[float]) -> Summary:
    ordered, count = sorted(values), len(values)
    median = statistics.median(ordered)
    quartiles = statistics.quantiles(ordered, method="inclusive") if count > 1 else [median]
    spread = (quartiles[-1] - quartiles[0]) / 2 / median if median else 0
    # How many values fall below the true median is binomial, whatever their distribution.
    outliers = max(math.floor((count - 1 - 1.96 * math.sqrt(count)) / 2), 0)
    return Summary(median, spread, ordered[outliers], ordered[-1 - outliers])
