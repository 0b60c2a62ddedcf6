"""Matplotlib figures of a fit, sized to the width of a journal page."""

from collections.abc import Callable
from typing import Any

from matplotlib.figure import Figure

from copymix_cli.report.data import ReportData
from copymix_cli.report.figures.fractions import plot_fractions
from copymix_cli.report.figures.heatmap import plot_heatmap
from copymix_cli.report.figures.profiles import plot_cell_profiles, plot_clone_profiles
from copymix_cli.report.figures.tree import plot_tree
from copymix_cli.report.view import ReportView

MATPLOTLIB_STYLE: dict[Any, Any] = {
    "font.size": 7,
    "axes.linewidth": 0.5,
    "axes.titlesize": 7,
    "axes.titlepad": 2,
    "xtick.major.width": 0.5,
    "ytick.major.width": 0.5,
    "legend.frameon": False,
    "savefig.dpi": 300,
    "text.parse_math": False,  # a dollar sign in a name must not start math mode
    "pdf.fonttype": 42,  # TrueType, so that text stays editable
    "svg.fonttype": "none",
    "svg.hashsalt": "copymix",  # makes element ids reproducible
}
FIGURE_BUILDERS: dict[str, Callable[[ReportData, ReportView], Figure]] = {
    "heatmap": plot_heatmap,
    "reads": plot_heatmap,
    "alleles": plot_heatmap,
    "baf": plot_heatmap,
    "profiles": plot_clone_profiles,
    "cell": plot_cell_profiles,
    "tree": plot_tree,
    "fractions": plot_fractions,
}
