import math
from fractions import Fraction

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from auditkit.report import wording
from auditkit.report.axis import axis_for


@pytest.mark.parametrize(
    ("value", "unit", "rule", "printed"),
    [
        (0.7996, "ratio", {"at_least": 0.8}, "0.7996"),
        (0.8004, "ratio", {"at_least": 0.8}, "0.800"),
        (0.8, "ratio", {"at_least": 0.8}, "0.800"),
        (0.80012, "ratio", {"at_least": 0.8001}, "0.8001"),
        (math.nextafter(0.8, 0), "ratio", {"at_least": 0.8}, "0.800"),
        (0.8 - 1e-11, "ratio", {"at_least": 0.8}, "0.79999999999"),
        (0.25004, "share", {"at_most": 0.25}, "25.004%"),
        (0.07, "share", {"at_most": 0.07}, "7.0%"),
        (3.2, "count", {"at_most": 3}, "3.2"),
        (1.0004e-4, "number", {"at_most": 1e-4}, "0.00010004"),
        (0.00056, "number", {}, "0.0006"),
        (1.0004e-7, "number", {"at_most": 1e-7}, "1.0004e-7"),
        (0.9996, "share", {}, "99.96%"),
        (0.0004, "share", {}, "0.04%"),
        (-0.0, "number", {}, "0.000"),
        (12345, "count", {}, "12,345"),
        (None, "ratio", {}, "–"),
    ],
)
def test_numbers(value, unit, rule, printed):
    assert wording.number(value, unit, rules=[rule]) == printed


def read(text):
    return Fraction(text.split()[-1].rstrip("%").replace(",", ""))


@settings(max_examples=400, derandomize=True, deadline=None)
@given(
    limit=st.integers(-2000, 20000).map(lambda n: n / 10000),
    offset=st.floats(-1, 1),
    scale=st.integers(0, 17),
    unit=st.sampled_from(["share", "ratio", "number", "count"]),
)
def test_a_reader_reaches_the_verdict_from_the_printed_figures(limit, offset, scale, unit):
    value = limit + offset / 10**scale
    for key, sign in (("at_least", 1), ("at_most", -1)):
        rule = {key: limit}
        shown, bound = wording.number(value, unit, rules=[rule]), wording.limit(rule, unit)
        assert (sign * read(shown) >= sign * read(bound)) == (
            sign * value >= sign * limit or math.isclose(value, limit, rel_tol=1e-12)
        )


def test_limits_keep_every_digit():
    assert wording.limit({"at_least": 0.8, "at_most": 1.2345}, "ratio") == (
        "at least 0.80 and at most 1.2345"
    )
    assert wording.limit({"at_most": 0.07}, "share") == "at most 7%"


def test_wide_letters_are_clipped_sooner():
    assert wording.clip("a" * 8, 10) == "a" * 8
    assert wording.clip("漢" * 10, 10) == "漢" * 5 + "…"


@pytest.mark.parametrize("values", [[0], [0.53, 0.95], [-3, -1], [-0.2, 40], [1e-9], [None]])
def test_an_axis_holds_zero_the_values_and_the_limit(values):
    axis = axis_for([{"value": v, "low": None, "high": v} for v in values], [0.8], "ratio")
    assert all(axis.start <= point <= axis.end for point in [0, 0.8, *filter(None, values)])
    assert (axis.left(axis.start), axis.left(axis.end), axis.right(None)) == (
        "0.0%",
        "100.0%",
        "0.0%",
    )
