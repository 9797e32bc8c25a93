"""What `check` returns."""

from dataclasses import dataclass
from html import escape
from textwrap import fill
from typing import Any, NamedTuple

from mmviz.core.checking.domain import Domain
from mmviz.core.checking.words import write_ranges
from mmviz.core.layout import Point
from mmviz.core.plots import PLOTS

NO_SURROGATE = "The problem has no surrogate."


class Counterexample(NamedTuple):
    """Two points at which a claim fails.

    Attributes
    ----------
    anchor, point : float, ndarray or dict
        Where the surrogate was built, and where it was tried.
    gap : float
        ``g(point | anchor) - f(point)``. For the verdicts on the update, it is instead
        the change in g, or in f, from the anchor to the point.
    """

    anchor: Point
    point: Point
    gap: float


@dataclass(frozen=True, eq=False)
class Verdict:
    """The finding on one claim. It is true unless there is a counterexample.

    Attributes
    ----------
    claim : str
        What was tested.
    detail : str
        The counterexample in words, or why the claim could not be tested.
    counterexample : Counterexample or None
        The worst failure found.
    """

    claim: str
    detail: str = ""
    counterexample: Counterexample | None = None

    def __bool__(self) -> bool:
        return self.counterexample is None

    @property
    def outcome(self) -> str:
        """One of ``"pass"``, ``"FAIL"`` and ``"skip"``."""
        return "FAIL" if not self else "skip" if self.detail else "pass"


@dataclass(frozen=True, repr=False, eq=False)
class Report:
    """The findings of `check`. It is true when `ok` is, so a test can assert it.

    Attributes
    ----------
    touches : Verdict
        The surrogate equals the objective at the anchor.
    bounds : Verdict
        It lies above the objective, or below it when maximizing.
    slopes_agree : Verdict
        They have the same slope at the anchor, where both are smooth.
    update_improves : Verdict
        The update stays in the problem's domain, never worsens the surrogate, and
        sometimes moves.
    objective_improves : Verdict
        It never worsens the objective.
    fixed_points : Verdict
        Where a run comes to rest, no short move improves the surrogate, or the objective
        if there is no surrogate.
    diagnosis : str
        The likely mistake. After a pass it is empty, unless the update needs a remark.
    n_comparisons : int
        How many pairs of values were compared.
    """

    touches: Verdict
    bounds: Verdict
    slopes_agree: Verdict
    update_improves: Verdict
    objective_improves: Verdict
    fixed_points: Verdict
    diagnosis: str
    n_comparisons: int
    _domain: Domain

    @property
    def verdicts(self) -> list[Verdict]:
        """All six verdicts, in order."""
        return [field for field in vars(self).values() if isinstance(field, Verdict)]

    @property
    def ranges(self) -> dict[str, tuple[float, float]]:
        """The least and the greatest value searched, under the name of each variable."""
        rows = zip(self._domain.labels, *self._domain.ends, strict=True)
        return {label: (float(low), float(high)) for label, low, high in rows}

    @property
    def ok(self) -> bool:
        """Whether no claim failed."""
        return all(self.verdicts)

    @property
    def counterexample(self) -> Counterexample | None:
        """The counterexample of the first verdict that failed, or None."""
        return next((v.counterexample for v in self.verdicts if not v), None)

    def plot(self, name: str = "counterexample", title: str = "") -> Any:
        """Draw objective and surrogate along the line through the counterexample.

        Parameters
        ----------
        name : str
            Names the figure in links and saved files.
        title : str
            A heading above the figure.
        """
        if self.ok:
            raise ValueError(
                "there is no counterexample to plot; mmviz.show draws a valid problem"
            )
        return PLOTS["counterexample"](self, self._domain, name, title)

    def __bool__(self) -> bool:
        return self.ok

    def _headline(self) -> str:
        found = "No counterexample found" if self.ok else "Counterexample found"
        size = self._domain.size
        return f"{found} ({size} variable{'s' if size > 1 else ''})."

    def _closing(self) -> str:
        if self.diagnosis:
            return self.diagnosis
        if self._domain.problem.has_surrogate:
            return (
                "Sampling is not proof: the bound may still fail between the points "
                "tried, or outside this domain."
            )
        return (
            "The problem has no surrogate, so only its update was checked. Sampling is "
            "not proof: it may still fail between the points tried, or outside this domain."
        )

    def _shown(self) -> list[Verdict]:
        return [v for v in self.verdicts if v.detail != NO_SURROGATE]

    def __repr__(self) -> str:
        lines = [self._headline(), _wrap(write_ranges(self._domain), indent=0)]
        for verdict in self._shown():
            lines.append(f"  {verdict.outcome}  {verdict.claim}")
            if verdict.detail:
                lines.append(_wrap(verdict.detail, indent=8))
        return "\n".join([*lines, _wrap(self._closing(), indent=0)])

    def _repr_html_(self) -> str:
        rows = "".join(
            f'<div style="display:flex;gap:.6em;margin:.2em 0"><b style="{_BADGE};'
            f'background:{_TINTS[v.outcome]}">{v.outcome}</b><div style="min-width:0">'
            f'{escape(v.claim)}<div style="font-size:.9em">{escape(v.detail)}</div>'
            "</div></div>"
            for v in self._shown()
        )
        return (
            '<div class="mm-report" style="max-width:44em;margin:.4em 0;font-size:.92em;'
            'line-height:1.45;overflow-wrap:anywhere;color:inherit">'
            f"<b>{self._headline()}</b><div>{escape(write_ranges(self._domain))}</div>{rows}"
            f'<div style="margin-top:.4em">{escape(self._closing())}</div></div>'
        )


# Translucent, so that the page's own text colour reads on them in either theme.
_TINTS = {"pass": "#13a06a33", "FAIL": "#e0204055", "skip": "#8883"}
_BADGE = "flex:0 0 3.2em;align-self:flex-start;text-align:center;border-radius:.25em"


def _wrap(text: str, indent: int) -> str:
    pad = " " * indent
    return fill(
        text, 79, initial_indent=pad, subsequent_indent=pad, break_on_hyphens=False
    )
