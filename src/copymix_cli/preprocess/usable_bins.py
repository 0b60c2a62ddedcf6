"""The bins that are not masked, with their annotation and their windows. Axes: U usable bins, W windows."""

from dataclasses import dataclass
from functools import cached_property

from copymix_cli.core.data import Bins, FloatArray
from copymix_cli.genome.layout import GenomeLayout
from copymix_cli.preprocess.masking import get_usable_tracks
from copymix_cli.preprocess.normalization import NormalizationModel
from copymix_cli.preprocess.windows import Windows


@dataclass(frozen=True)
class UsableBins:
    """The intervals, layout, tracks and windows of the U usable bins."""

    intervals: Bins  # [U]
    layout: GenomeLayout  # [U]
    tracks: dict[str, FloatArray]  # [U] such as gc and map
    windows: Windows

    @classmethod
    def from_normalization(
        cls, bins: Bins, layout: GenomeLayout, tracks: dict[str, FloatArray], normalization: NormalizationModel
    ) -> UsableBins:
        """Select the bins that `normalization` uses from the first three arguments, which cover all bins."""
        is_usable = normalization.bias_correction.is_usable
        return cls(bins[is_usable], layout[is_usable], get_usable_tracks(tracks, is_usable), normalization.windows)

    def __len__(self) -> int:
        return len(self.intervals)

    @cached_property
    def window_layout(self) -> GenomeLayout:
        """[W] the annotation of each window's first bin."""
        return self.layout[self.windows.start_indices]
