"""`check`, `custom` and `show` read a box in the same way, and never guess."""

import re

import numpy as np
import pytest

import mmviz
from mmviz.core.box import read_box

INF = np.inf


@pytest.mark.parametrize(
    ("box", "low", "high"),
    [
        ((0, 1), 0, 1),
        ((0, None), 0, INF),
        ((0, [1, 5]), [0, 0], [1, 5]),
        (([0, 0], [3, 5]), [0, 0], [3, 5]),
        (([-4, -3], [4, 2]), [-4, -3], [4, 2]),
        ((np.array([0, 1]), np.array([2, 3])), [0, 1], [2, 3]),
        (([[0, 1], [2, 3]], [[4, 5], [6, 7]]), [[0, 1], [2, 3]], [[4, 5], [6, 7]]),
        ([(0, 1), (1, 5)], [0, 1], [1, 5]),
        ([(0, 1)], [0], [1]),
        ([(0, 1), (0, 5)], [0, 0], [1, 5]),
        ([(0, 9), (2, 5)], [0, 2], [9, 5]),
        ([(0, 1), (2, None)], [0, 2], [1, INF]),
        ([(0, 1), (2, 3), (None, 5)], [0, 2, -INF], [1, 3, 5]),
        (np.array([(0, 1), (2, 3), (4, 5)]), [0, 2, 4], [1, 3, 5]),
    ],
)
def test_a_box_with_one_reading_is_accepted(box, low, high):
    assert [end.tolist() for end in read_box(box, "box", infinite=True)] == [low, high]


def square(**options):
    return mmviz.custom(
        lambda x: x @ x,
        lambda x, a: x @ x + (x - a) @ (x - a),
        lambda a: a / 2,
        **options,
    )


@pytest.mark.parametrize("container", [tuple, list, np.array])
@pytest.mark.parametrize(
    "use",
    [
        lambda box: square(bounds=box),
        lambda box: mmviz.check(square(), box),
        lambda box: mmviz.show(square(), [0.05, 2], domain=box),
    ],
    ids=["custom", "check", "show"],
)
def test_a_box_with_two_readings_is_refused_with_a_spelling_of_each(use, container):
    with pytest.raises(ValueError, match="two ways") as refusal:
        use(container([(0.01, 0.99), (0.1, 5)]))
    spellings = re.findall(r"=(\(.*\))\.", str(refusal.value))
    assert [np.array(read_box(eval(text), "box")).tolist() for text in spellings] == [
        [[0.01, 0.1], [0.99, 5]],
        [[0.01, 0.99], [0.1, 5]],
    ]


@pytest.mark.parametrize(
    ("box", "cause"),
    [
        (5, "one pair"),
        ((1, 2, 3), "one pair"),
        ([], "one pair"),
        ((1, 1), "x would run from 1 to 1"),
        ([(0, 1), (3, 2), (0, 1)], r"x\[1\] would run from 3 to 2"),
        (([0, 0, 0], [1, 0, 1]), r"x\[1\] would run from 0 to 0"),
        ((0, None), "high end of box has an infinite value"),
        ((np.nan, 1), "low end of box has a missing value"),
        (([0, 0], [1, 1, 1]), "shapes"),
    ],
)
def test_a_bad_box_is_refused(box, cause):
    with pytest.raises(ValueError, match=cause):
        read_box(box, "box")
