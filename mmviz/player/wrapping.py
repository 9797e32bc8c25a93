"""Break a title or an axis label that is too long for its panel."""

import re

from matplotlib.text import Text

_WORDS = re.compile(r"(?:\$[^$]*\$|[^ ])+")  # a formula is never broken


def wrap(text: Text) -> bool:
    """Add the line breaks that a text needs to stay inside its figure, and say if it did."""
    if _fits(text):
        return False
    whole, lines = text.get_text(), [""]
    for word in _WORDS.findall(whole):
        text.set_text(longer := f"{lines[-1]} {word}".lstrip())
        if _fits(text) or not lines[-1]:
            lines[-1] = longer
        else:
            lines.append(word)
    text.set_text("\n".join(lines))
    if not _fits(text):
        raise ValueError(
            f"the text {whole!r} does not fit its panel, even on several lines. Shorten "
            "it, or move it to the caption."
        )
    return True


def _fits(text: Text) -> bool:
    if not text.get_text() or text.figure is None:
        return True
    along = int(text.get_rotation() % 180 == 90)
    low, high = text.get_window_extent().get_points()[:, along]
    return bool(low > -2 and high < text.figure.bbox.size[along] + 2)
