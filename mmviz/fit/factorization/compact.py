"""A result for fits whose every iterate is as large as the answer."""

from typing import Any

from mmviz.core.trace import Trace


class CompactTrace(Trace):
    """A `Trace` that keeps only its first and last iterates when it is pickled or copied.

    `kept` then names those two steps, and `values` still covers every step.
    """

    def __getstate__(self) -> dict[str, Any]:
        ends = sorted({0, len(self.kept) - 1})
        return vars(self) | {"iterates": self.iterates[ends], "kept": self.kept[ends]}
