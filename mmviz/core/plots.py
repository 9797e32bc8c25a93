"""Let a result draw itself, although the engine does not import the figures."""

from collections.abc import Callable
from typing import Any

# ``mmviz/__init__.py`` is the one module that knows both sides, and it fills this in.
PLOTS: dict[str, Callable[..., Any]] = {}
