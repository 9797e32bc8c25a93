"""Keep the output of a solution folded in JupyterLab, which unfolds every cell that it runs."""

# The rule hides the outputs that follow this one in the same cell. On the site the whole
# cell is folded already, so there the fold itself is hidden.
_FOLD = """<details class="mm-fold"><summary>Show the output of this solution</summary></details>
<style>.jp-OutputArea-child:has(.mm-fold:not([open])) ~ .jp-OutputArea-child,
.cell_output .mm-fold { display: none !important }
.mm-fold summary { display: list-item; list-style: revert; cursor: pointer }</style>"""


def fold_output() -> None:
    """Hide the rest of this cell's output in JupyterLab, until the reader asks to see it."""
    from IPython.display import display

    display({"text/html": _FOLD, "text/plain": "<folded output>"}, raw=True)  # type: ignore[no-untyped-call]
