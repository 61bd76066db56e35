"""Confidence intervals. Each is two-sided unless its name says otherwise."""

import math

import numpy as np
from numpy.typing import NDArray
from scipy import optimize, special


def adjusted(confidence: float, comparisons: int) -> float:
    """The level at which each of several intervals must hold for all to hold (Bonferroni)."""
    return 1 - (1 - confidence) / max(comparisons, 1)


def z_score(confidence: float) -> float:
    return float(special.ndtri((1 + confidence) / 2))


def effective_size(weights: NDArray[np.float64]) -> float:
    """How many equally weighted rows carry as much information as these (Kish)."""
    squares = float(np.square(weights).sum())
    return float(weights.sum()) ** 2 / squares if squares else 0.0


def rate_interval(rate: float, n: float, confidence: float) -> tuple[float, float]:
    """Wilson's score interval."""
    z = z_score(confidence)
    centre = rate + z * z / (2 * n)
    half = z * math.sqrt(rate * (1 - rate) / n + z * z / (4 * n * n))
    scale = 1 + z * z / n
    low = 0.0 if rate <= 0 else (centre - half) / scale
    high = 1.0 if rate >= 1 else (centre + half) / scale
    return low, high


def ratio_interval(
    rate: float, n: float, base_rate: float, base_n: float, confidence: float
) -> tuple[float, float]:
    """Miettinen and Nurminen's score interval for `rate / base_rate`."""
    z = z_score(confidence)
    total = n + base_n

    def score(log_ratio: float) -> float:
        ratio = math.exp(log_ratio)
        # The likeliest base rate under this ratio is the smaller root of a quadratic.
        b = n * ratio + rate * n + base_n + base_rate * base_n * ratio
        c = rate * n + base_rate * base_n
        base = 2 * c / (b + math.sqrt(max(b * b - 4 * total * ratio * c, 0.0)))
        own = base * ratio
        variance = own * (1 - own) / n + ratio**2 * base * (1 - base) / base_n
        variance *= total / max(total - 1, 1)
        return (rate - ratio * base_rate) / math.sqrt(max(variance, 1e-300))

    def solve(target: float) -> float:
        return math.exp(optimize.brentq(lambda at: score(at) - target, -40, 40, xtol=1e-12))

    return (solve(z) if rate > 0 else 0.0), (solve(-z) if base_rate > 0 else math.inf)


def mean_interval(
    values: NDArray[np.float64], confidence: float, *, shared_variance: float = 0.0
) -> tuple[float, float]:
    """Student's interval. `shared_variance` is error common to all values, which n cannot cut."""
    if len(values) < 2:
        return -math.inf, math.inf
    error = math.sqrt(values.var(ddof=1) / len(values) + shared_variance)
    half = float(special.stdtrit(len(values) - 1, (1 + confidence) / 2)) * error
    return float(values.mean()) - half, float(values.mean()) + half
