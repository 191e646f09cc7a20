"""Two people's changes to one list of settings."""

import pytest

from accesspolicy.usage.merging import three_way


def shape(cpu, **limits):
    return {"shape": {"cpu": cpu, "memoryMb": 1024}, "limits": limits}


ONE, TWO = shape(1, maxCpu=1), shape(2, maxCpu=2)


@pytest.mark.parametrize(
    ("base", "mine", "theirs", "merged"),
    [
        pytest.param(None, [ONE], [TWO], [TWO, ONE], id="each adds a shape"),
        pytest.param([ONE], None, [ONE, TWO], [TWO], id="one removes a shape and one adds another"),
        pytest.param([ONE, TWO], [ONE], [TWO], [], id="each removes a shape"),
        pytest.param([ONE], None, [shape(1, maxCpu=5)], [], id="my removal beats their change"),
        pytest.param([ONE], [shape(1, maxCpu=5)], None, [shape(1, maxCpu=5)], id="my change beats their removal"),
        pytest.param(
            [ONE],
            [shape(1, maxCpu=5)],
            [shape(1, maxCpu=1, maxMemoryMb=9)],
            [shape(1, maxCpu=5, maxMemoryMb=9)],
            id="each changes a limit of one shape",
        ),
        pytest.param(["a", "b"], ["a", "b", "c"], ["b"], ["b", "c"], id="one adds a name and one removes another"),
        pytest.param(["a", "b"], ["a"], ["b"], ["a"], id="two removals never leave the list that allows all"),
        pytest.param(["a"], [], ["a", "b"], [], id="turning every feature off beats adding one"),
    ],
)
def test_lists_merge_by_their_key(base, mine, theirs, merged):
    assert three_way(base, mine, theirs) == merged
