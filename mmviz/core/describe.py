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


def spell(x: Any, digits: int = 17, most: int = 100) -> str:
    """Write every entry of a point, by default exactly. Past `most` entries, cut it short."""
    if isinstance(x, dict):
        parts = (f"{key}: {spell(part, digits, most)}" for key, part in x.items())
        return f"{{{', '.join(parts)}}}"
    if np.ndim(x) == 0:
        number = np.asarray(x).item()
        return repr(number) if digits >= 17 else f"{number:.{digits}g}"
    count = len(x) if x.size <= most else 3 if x.ndim == 1 else 1
    shown = [spell(row, digits, most) for row in x[:count]]
    return f"[{', '.join(shown + ['...'] * (count < len(x)))}]"


def digits_apart(a: float, b: float, least: int) -> int:
    """Count the digits that show how two numbers differ, with one to spare."""
    if a == b:
        return least
    return next(
        (d for d in range(least, 17) if f"{a:.{d - 1}g}" != f"{b:.{d - 1}g}"), 17
    )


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
