"""The heatmap's legends. They wrap like text, so that their height is known before the figure is created."""

from dataclasses import dataclass

from matplotlib.axes import Axes

from copymix_cli.report import palette
from copymix_cli.report.figures.drawing import SMALL_FONT_POINTS, measure_text_width

LINE_SPACING_INCHES = 0.135
MARKER_WIDTH_INCHES = 0.11  # before each label
MARKER_CENTER_INCHES = 0.04  # from the left edge of its entry
ENTRY_GAP_INCHES = 0.09  # after each label
SQUARE_MARKER = "s"


@dataclass(frozen=True)
class LegendEntry:
    """A label with a colored Matplotlib marker."""

    label: str
    color: str
    marker: str = SQUARE_MARKER


type TitledLegend = tuple[str, list[LegendEntry]]


@dataclass(frozen=True)
class LegendLayout:
    """The x and y of each title and entry, in inches from the top left corner."""

    titles: list[tuple[float, float, str]]
    entries: list[tuple[float, float, LegendEntry]]
    width: float
    height: float

    @classmethod
    def from_legends(cls, legends: list[TitledLegend], width: float) -> LegendLayout:
        """Start each legend on a new line after its title, and wrap its entries at `width` inches."""
        indent = max(measure_text_width(title) for title, _ in legends) + ENTRY_GAP_INCHES
        positioned_titles, positioned_entries = [], []
        y = -LINE_SPACING_INCHES / 2
        for title, entries in legends:
            x, y = indent, y + LINE_SPACING_INCHES
            positioned_titles.append((indent - ENTRY_GAP_INCHES, y, title))
            for entry in entries:
                entry_width = MARKER_WIDTH_INCHES + measure_text_width(entry.label)
                if x > indent and x + entry_width > width:
                    x, y = indent, y + LINE_SPACING_INCHES
                positioned_entries.append((x, y, entry))
                x += entry_width + ENTRY_GAP_INCHES
        return cls(positioned_titles, positioned_entries, width, y + LINE_SPACING_INCHES / 2)

    def draw(self, axes: Axes) -> None:
        """Draw the legends on `axes`, which must measure `width` by `height` inches."""
        axes.set(xlim=(0, self.width), ylim=(self.height, 0))
        axes.set_axis_off()
        for x, y, title in self.titles:
            axes.text(x, y, title, size=SMALL_FONT_POINTS, ha="right", va="center_baseline")
        for x, y, entry in self.entries:
            edge_color = palette.MUTED_COLOR if entry.color == palette.BACKGROUND_COLOR else entry.color
            size = 5.5 if entry.marker == SQUARE_MARKER else 3.5
            marker_x = x + MARKER_CENTER_INCHES
            axes.plot(marker_x, y, entry.marker, color=entry.color, ms=size, mec=edge_color, mew=0.3, clip_on=False)
            axes.text(x + MARKER_WIDTH_INCHES, y, entry.label, size=SMALL_FONT_POINTS, va="center_baseline")


def make_legend_entries(legend: palette.Legend) -> list[LegendEntry]:
    return [LegendEntry(label, color) for label, color in legend.items()]
