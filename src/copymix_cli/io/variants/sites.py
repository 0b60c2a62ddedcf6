"""Read variant sites from a VCF or a table, and select the usable SNVs. Skipped records are counted in the log."""

import logging
from collections import Counter
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from copymix_cli.core.data import BoolArray, SnvSites, StrArray
from copymix_cli.core.errors import CopymixError, UsageError
from copymix_cli.counting.haplotypes import HeterozygousSnps
from copymix_cli.counting.phase_set_lists import resolve_phases
from copymix_cli.io.tables.arrow_conversion import to_arrow, to_numpy
from copymix_cli.io.tables.input_file import open_input
from copymix_cli.io.tables.reader import open_columns, read_columns
from copymix_cli.io.variants.snv_tables import SITE_COLUMNS, factorize_sites
from copymix_cli.io.variants.sparse_tables import reject_invalid_rows, require_non_null
from copymix_cli.io.variants.vcf import PASSING_FILTER_VALUES, VCF_MAGIC, read_vcf

log = logging.getLogger(__name__)

PHASED_GENOTYPES, UNPHASED_GENOTYPES = ("0|1", "1|0"), ("0/1", "1/0")
BASES = list("ACGT")
MULTI_ALLELIC_CODE = ","
MAX_LOGGED_FILTER_COUNT = 5  # keeps the message to one line


def read_sites(path: Path) -> SnvSites:
    """Return the distinct passing SNVs of `path`, in genome order."""
    variants = read_variants(path)
    sites, _ = factorize_sites(variants.filter(to_arrow(find_passing_snvs(path, variants))))
    return sites


def read_heterozygous_snps(path: Path, sample: str | None, sample_option: str) -> HeterozygousSnps:
    """Return the distinct passing SNPs at which `sample` is heterozygous, with their phase.

    `sample_option` names the option that gives `sample`, for an error message.
    """
    variants = read_variants(path, True, sample, sample_option)
    variants = variants.filter(to_arrow(_find_heterozygous_snps(path, variants)))
    is_phased, is_alt_on_a, phase_set = _parse_phases(path, variants)
    sites, site_index = factorize_sites(variants)
    phased_first = np.argsort(~is_phased, kind="stable")  # a phased record takes precedence over an unphased duplicate
    row_by_site = phased_first[np.unique(site_index[phased_first], return_index=True)[1]]
    has_conflicting_phase = is_phased & (is_alt_on_a != is_alt_on_a[row_by_site][site_index])
    if has_conflicting_phase.any():
        index = site_index[has_conflicting_phase.argmax()]
        raise CopymixError(f"{path}: {sites.contig[index]}:{sites.position[index]} is both 0|1 and 1|0")
    log.info("%s: %s SNPs, of which %s are phased", path, f"{len(sites):,}", f"{is_phased[row_by_site].sum():,}")
    return HeterozygousSnps(sites, is_phased[row_by_site], is_alt_on_a[row_by_site], phase_set[row_by_site])


def read_variants(
    path: Path, with_genotypes: bool = False, sample: str | None = None, sample_option: str = ""
) -> pa.Table:
    """Return every record of a VCF, a BCF or a table, unfiltered and in file order."""
    with open_input(path) as file:
        if file.leading_bytes.startswith(VCF_MAGIC):
            return read_vcf(file, with_genotypes, sample, sample_option)
        if sample:
            raise UsageError(f"{sample_option} chooses a column of a VCF, and {path} is a table")
        required_columns = SITE_COLUMNS | ({"gt": str} if with_genotypes else {})
        optional_columns = {"filter": str} | ({"ps": str} if with_genotypes else {})
        variants = read_columns(*open_columns(file, required_columns, optional_columns))
    require_non_null(path, variants.select(["chr", "pos"]))
    reject_invalid_rows(path, to_numpy(variants["pos"]) < 1, "has a position below 1; positions are 1-based")
    return variants


def find_passing_snvs(path: Path, variants: pa.Table) -> BoolArray:
    """Return a mask of the biallelic SNVs whose FILTER passes. Raise `CopymixError` if there is none."""
    is_passing = _find_passing_rows(path, variants, "filter", "records that failed a filter")
    is_passing_snv = is_passing & _find_biallelic_snvs(path, variants)
    if not is_passing_snv.any():
        raise CopymixError(f"{path}: no record that changes one base into one other has the FILTER PASS or '.'")
    return is_passing_snv


def _find_heterozygous_snps(path: Path, variants: pa.Table) -> BoolArray:
    """Return a mask of the passing SNVs whose genotype is heterozygous and passes FT. Raise if there is none."""
    is_heterozygous = np.isin(to_numpy(variants["gt"]), PHASED_GENOTYPES + UNPHASED_GENOTYPES)
    is_usable = find_passing_snvs(path, variants) & is_heterozygous
    if not is_usable.any():
        raise CopymixError(f"{path}: no SNP has a heterozygous genotype, such as 0/1 or 0|1")
    is_usable &= _find_passing_rows(path, variants, "ft", "genotypes that failed their FT filter")
    if not is_usable.any():
        raise CopymixError(
            f"{path}: every heterozygous genotype failed its FT filter; to use them, remove that field with "
            "`bcftools annotate -x FORMAT/FT`"
        )
    if skipped_count := np.count_nonzero(~is_heterozygous):
        log.info("%s: skipped %s records that are not 0/1, 0|1 or 1|0", path, f"{skipped_count:,}")
    return is_usable


def _parse_phases(path: Path, variants: pa.Table) -> tuple[BoolArray, BoolArray, StrArray]:
    """Return, for each heterozygous record, whether it is phased, whether haplotype A has ALT, and its phase set."""
    genotypes = to_numpy(variants["gt"])
    is_phased, is_alt_first = np.isin(genotypes, PHASED_GENOTYPES), np.strings.startswith(genotypes, "1")
    phase_sets = (
        to_numpy(variants["ps"]).astype(object) if "ps" in variants.column_names else np.full(len(variants), "")
    )
    if "first_psl" in variants.column_names:
        first_names, second_names = to_numpy(variants["first_psl"]), to_numpy(variants["second_psl"])
        indices = np.flatnonzero((first_names != "") | (second_names != ""))
        name_pairs = list(zip(first_names[indices].tolist(), second_names[indices].tolist(), strict=True))
        phases = resolve_phases(name_pairs)
        for index, names in zip(indices.tolist(), name_pairs, strict=True):
            is_phased[index] = names in phases
            if phase := phases.get(names):
                phase_sets[index] = f"PSL:{phase.phase_set}"  # PS and PSL are separate namespaces
                is_alt_first[index] ^= phase.is_swapped
        if inconsistent_count := np.count_nonzero(~is_phased[indices]):
            log.warning(
                "%s: %s SNPs are treated as unphased, because their PSL values need more than two haplotypes",
                path,
                f"{inconsistent_count:,}",
            )
    return is_phased, is_phased & is_alt_first, np.where(is_phased, phase_sets, "").astype(str)


def _find_passing_rows(path: Path, variants: pa.Table, column_name: str, description: str) -> BoolArray:
    """Return a mask of the rows that pass in `column_name`, and log the count of the others under `description`."""
    if column_name not in variants.column_names:
        return np.ones(len(variants), bool)
    filter_values = variants[column_name].cast(pa.string()).fill_null("")
    is_passing = to_numpy(pc.is_in(pc.utf8_upper(filter_values), pa.array(PASSING_FILTER_VALUES)))
    if failure_counts := Counter(filter_values.filter(to_arrow(~is_passing)).to_pylist()):
        summary = ", ".join(f"{name} {count:,}" for name, count in failure_counts.most_common(MAX_LOGGED_FILTER_COUNT))
        log.info("%s: skipped %s %s (%s)", path, f"{failure_counts.total():,}", description, summary)
    return is_passing


def _find_biallelic_snvs(path: Path, variants: pa.Table) -> BoolArray:
    """Return a mask of the biallelic SNVs, and log the count of other records. Raise if there is no SNV."""
    ref, alt = (_encode_alleles(variants[name]) for name in ("ref", "alt"))
    is_snv = np.isin(ref, BASES) & np.isin(alt, BASES) & (ref != alt)
    is_snv &= to_numpy(variants["pos"]) > 0  # in a VCF, position 0 is a telomere
    if not is_snv.any():
        raise CopymixError(f"{path}: no record changes one base into one other")
    if skipped_count := np.count_nonzero(~is_snv):
        multi_allelic_count = np.count_nonzero(alt == MULTI_ALLELIC_CODE)
        log.info(
            "%s: skipped %s multi-allelic records and %s indels and others",
            path,
            f"{multi_allelic_count:,}",
            f"{skipped_count - multi_allelic_count:,}",
        )
    return is_snv


def _encode_alleles(column: pa.ChunkedArray) -> StrArray:
    """Return at most one character per row: the upper-case base, MULTI_ALLELIC_CODE, or "" for any other allele."""
    encoded = column.combine_chunks().dictionary_encode(null_encoding="encode")
    alleles = (allele or "" for allele in encoded.dictionary.to_pylist())
    codes = [MULTI_ALLELIC_CODE if "," in allele else allele.upper() if len(allele) == 1 else "" for allele in alleles]
    return np.array(codes, "U1")[to_numpy(encoded.indices)]
