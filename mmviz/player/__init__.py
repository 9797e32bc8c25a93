"""Figures that are drawn once in Python and then played anywhere."""

from mmviz.player import style
from mmviz.player.animate import animate, still
from mmviz.player.controls import Choice, Slider, Steps, Toggle
from mmviz.player.figure import Figure
from mmviz.player.fold import fold_output
from mmviz.player.show import show
from mmviz.player.slices import along_step
from mmviz.player.source import source
from mmviz.player.steps import draw_step, half_step
from mmviz.player.surface import grid_minima, surface
from mmviz.player.views import StepCut

__all__ = [
    "Choice",
    "Figure",
    "Slider",
    "StepCut",
    "Steps",
    "Toggle",
    "along_step",
    "animate",
    "draw_step",
    "fold_output",
    "grid_minima",
    "half_step",
    "show",
    "source",
    "still",
    "style",
    "surface",
]
