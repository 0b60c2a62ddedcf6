"""Contig selection, the barcode threshold, and the assignment of reads to bins."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from copymix_cli.core.data import Bins
from copymix_cli.counting.binning import (
    BinLocator,
    ReadFilterStatus,
    compute_barcode_threshold,
    create_fixed_width_bins,
    select_primary_contigs,
)

MEGABASE = 10**6
HG38_CHR1_LENGTH, HG19_CHR1_LENGTH = 248_956_422, 249_250_621
# For each assembly, the lengths of the expected contigs and of the omitted contigs.
ASSEMBLIES = {
    "UCSC hg38 with spike-ins": (
        {"chr1": HG38_CHR1_LENGTH, "chrY": 57_227_415},
        {"chrM": 16_569, "chr8_KZ208915v1_fix": 6_367_528, "chr15_KI270905v1_alt": 5_161_414, "chrEBV": 171_823}
        | {"chr16_KI270728v1_random": 1_872_759, "HLA-A*01:01": 3503, "hs38d1": 5_792_522, "E_coli": 4_641_652},
    ),
    "hs37d5": (
        {"1": HG19_CHR1_LENGTH},
        {"MT": 16_569, "GL000192.1": 547_496, "hs37d5": 35_477_943, "NC_007605": 171_823},
    ),
    "Ensembl, with padded alts": (
        {"1": HG38_CHR1_LENGTH},
        dict.fromkeys(
            ["CHR_HSCHR6_MHC_COX_CTG1", "HG1287_PATCH", "HG142_HG150_NOVEL_TEST", "CHR_CAST_EI_MMCHR11_CTG4", "c6_COX"],
            120 * MEGABASE,
        ),
    ),
    "RefSeq": ({"NC_000001.11": HG38_CHR1_LENGTH}, {"NT_167244.2": 4_672_374, "NC_012920.1": 16_569}),
    "GenBank": ({"CM000663.2": HG38_CHR1_LENGTH}, {"GL000251.2": 4_795_265, "J01415.2": 16_569}),
    "joint, one genome prefixed": (
        {"chr1": HG38_CHR1_LENGTH, "mm10_1": 195_471_971, "mm10___chr19": 61_431_566, "dm6_chr4": 1_348_131},
        {"mm10___chrM": 16_299, "mm10_chr4_GL456350_random": 227_966},
    ),
    "joint, both genomes prefixed": (
        {"hg19_1": HG19_CHR1_LENGTH, "mm10_X": 171_031_299},
        {"hg19_hs37d5": 35_477_943, "hg19_chr6_ssto_hap7": 4_928_567, "hg19_MT": 16_569},
    ),
    "RefSeq fly, with NT_ arms": (
        {"NC_004354.4": 23_542_271, "NT_033779.5": 23_513_712, "NC_004353.4": 1_348_131},
        {"NW_007931121.1": 76_973},
    ),
    "mixed names": (
        {"chr1": 200 * MEGABASE, "chr2A": 110 * MEGABASE, "chr2L": MEGABASE, "LG1": MEGABASE, "chrXIV": MEGABASE}
        | {"chr9_10S": 100 * MEGABASE, "chr3_hap1": 90 * MEGABASE, "scaffold_1": 5 * MEGABASE},
        {"scaffold_900": 50_000, "chrUn": 80 * MEGABASE, "NW_003726126.1": 3 * MEGABASE},
    ),
    "draft": ({"NW_003613580.1": 8 * MEGABASE, "NW_003613999.1": MEGABASE}, {"NW_003699999.1": 900}),
    "yeast": ({"I": 230_218, "IV": 1_531_933}, {"Mito": 85_779}),
}


@pytest.mark.parametrize("assembly", ASSEMBLIES)
def test_primary_contigs_are_selected_in_each_assembly(assembly):
    expected_contigs, omitted_contigs = ASSEMBLIES[assembly]
    assert select_primary_contigs(omitted_contigs | expected_contigs) == list(expected_contigs)


def test_barcode_threshold_ignores_background_barcodes_and_is_capped():
    assert compute_barcode_threshold(np.array([2000] * 10 + [1] * 5000)) == 100
    assert compute_barcode_threshold(np.array([10**7, 9000])) <= 9000


@settings(derandomize=True, deadline=None, max_examples=50)
@given(st.integers(1, 40), st.lists(st.tuples(st.integers(1, 30), st.integers(0, 9)), min_size=1, max_size=5))
def test_read_assignment_matches_integer_division(bin_size, excluded_ranges):
    """Each of `excluded_ranges` is (start, end - start), on a contig of 30 bases with one read at each position."""
    bins = create_fixed_width_bins({"1": 30}, bin_size)
    excluded_start, end_offset = np.array(excluded_ranges).T
    excluded_regions = Bins(np.full(len(excluded_ranges), "chr1"), excluded_start, excluded_start + end_offset)
    locator = BinLocator.from_bins(bins, excluded_regions)
    positions = np.arange(1, 31)
    expected_bin_index = (positions - 1) // bin_size
    is_excluded = np.array(
        [any(start <= position <= start + offset for start, offset in excluded_ranges) for position in positions]
    )

    loci = locator.get_contig_offsets(["1"])[0] + positions
    interval_index = np.searchsorted(locator.interval_starts, loci, "right") - 1
    assert np.array_equal(locator.bin_index[interval_index], expected_bin_index)
    status = locator.filter_status[interval_index]
    assert np.array_equal(status, np.where(is_excluded, ReadFilterStatus.EXCLUDED, ReadFilterStatus.COUNTED))

    intervals, interval_bin_index = locator.get_included_intervals(bins)
    included_bases = np.bincount(interval_bin_index, intervals.width, len(bins))
    assert np.array_equal(included_bases, np.bincount(expected_bin_index, ~is_excluded))
