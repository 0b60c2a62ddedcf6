"""Locate variant sites in alignment files, whose headers may order and spell the contigs differently."""

from typing import NamedTuple

import numpy as np

from copymix_cli.core.data import ContigIndex, IntArray, SnvSites, normalize_contig_name
from copymix_cli.counting.binning import CONTIG_STRIDE, ContigLengths


class SiteLoci(NamedTuple):
    """The sites that lie on the contigs of one header, in the order of its records."""

    loci: IntArray  # contig ID * CONTIG_STRIDE + 0-based position
    site_index: IntArray

    def select_range(self, start_locus: int, stop_locus: int) -> SiteLoci:
        rows = slice(*np.searchsorted(self.loci, [start_locus, stop_locus]))
        return SiteLoci(self.loci[rows], self.site_index[rows])


class SiteLocator:
    """Returns the `SiteLoci` of a header. They are cached, as thousands of files may have the same contigs."""

    def __init__(self, sites: SnvSites) -> None:
        contigs = ContigIndex(np.r_[True, sites.contig[1:] != sites.contig[:-1]])
        self.contigs: list[str] = sites.contig[contigs.start_indices].tolist()
        self.positions_by_contig = np.split(sites.position, contigs.start_indices[1:])  # 1-based
        self._loci_by_contig_ids: dict[tuple[int, ...], SiteLoci] = {}

    def locate_sites(self, contig_lengths: ContigLengths) -> SiteLoci:
        id_by_key = {normalize_contig_name(name): contig_id for contig_id, name in enumerate(contig_lengths)}
        contig_ids = tuple(id_by_key.get(normalize_contig_name(name), -1) for name in self.contigs)
        if contig_ids not in self._loci_by_contig_ids:
            pairs = zip(contig_ids, self.positions_by_contig, strict=True)
            loci = np.concatenate([np.int64(index * CONTIG_STRIDE - 1) + positions for index, positions in pairs])
            order = np.argsort(loci, kind="stable")[np.count_nonzero(loci < 0) :]  # absent contigs sort first
            self._loci_by_contig_ids[contig_ids] = SiteLoci(loci[order], order)
        return self._loci_by_contig_ids[contig_ids]
