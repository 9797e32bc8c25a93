"""Write points, problems and sets on one short line."""

import inspect
from typing import Any

import numpy as np


def brief(x: Any, digits: int = 6) -> str:
    """Write a number or a short vector in full, and a larger array as its shape."""
    if isinstance(x, dict):
        return f"{{{', '.join(f'{k}: {brief(v, digits)}' for k, v in x.items())}}}"
    if np.ndim(x) == 0:
        return f"{np.asarray(x).item():.{digits}g}"
    if np.ndim(x) > 1:
        return f"<{' x '.join(map(str, x.shape))} array>"
    shown = [f"{v:.{digits}g}" for v in x[:5]] + ["..."] * (len(x) > 5)
    return f"[{', '.join(shown)}]"


def describe(thing: object) -> str:
    """Write an object like the call that made it, from the arguments that it has kept."""
    kind = type(thing)
    kept = {
        name: getattr(thing, name, None) for name in inspect.signature(kind).parameters
    }
    arguments = [f"{k}={_write(v)}" for k, v in kept.items() if v is not None]
    return f"{kind.__name__}({', '.join(arguments)})"


def _write(value: Any) -> str:
    if isinstance(value, list | tuple):
        return f"[{', '.join([*map(_write, value[:5])] + ['...'] * (len(value) > 5))}]"
    if isinstance(value, float) or getattr(value, "dtype", None) == np.float64:
        return brief(value)
    if np.ndim(value) and hasattr(value, "shape"):
        return f"<{' x '.join(map(str, value.shape))} array>"
    return getattr(value, "__name__", None) or repr(value)
