"""Convert the records of a VCF or BCF to an Arrow table. htslib reads the header, and Arrow splits blocks of lines."""

import re
import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from itertools import batched
from pathlib import Path
from typing import IO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pysam

from copymix_cli.core.data import IntArray
from copymix_cli.core.errors import CopymixError, UsageError
from copymix_cli.io.genome.htslib import translate_read_errors
from copymix_cli.io.tables.arrow_conversion import to_numpy
from copymix_cli.io.tables.input_file import InputFile

VCF_MAGIC = (b"##fileformat=VCF", b"BCF\2")
PASSING_FILTER_VALUES = ("PASS", ".", "")
MISSING_VALUES = (".", "")
CHROM, POS, REF, ALT, FILTER, INFO, FORMAT, FIRST_SAMPLE = 0, 1, 3, 4, 6, 7, 8, 9  # column indices
POSITION_PATTERN = r"^\d{1,18}$"  # fits an int64
GENOTYPE_PATTERN = r"^([/|]?(\d+|\.)([/|](\d+|\.))*)?$"  # from VCF 4.4, the first allele may have a separator
TEXT_BLOCK_BYTES = 1 << 22  # bounds the memory of the columns that are not kept, such as INFO and other samples
BCF_RECORDS_PER_BLOCK = 1 << 15
MAX_LISTED_SAMPLE_COUNT = 10  # in an error message; a joint call set can have thousands


def read_vcf(file: InputFile, with_genotypes: bool, sample: str | None, sample_option: str) -> pa.Table:
    """Return `chr pos ref alt filter` of each record and, if `with_genotypes`, `gt ps ft first_psl second_psl`.

    The genotypes are those of `sample`. `sample_option` names the option that gives it, for an error message.
    """
    path, tables, record_count = file.path, [], 0
    with _open_records(file) as (vcf, text_stream):
        samples = list(vcf.header.samples)
        selected_samples = [_select_sample(path, samples, sample, sample_option)] if with_genotypes else []
        if vcf.is_bcf:
            vcf.subset_samples(selected_samples)
            samples, blocks = selected_samples, _format_bcf_records(vcf)
        else:
            blocks = _read_text_records(text_stream)
        sample_column = FIRST_SAMPLE + samples.index(selected_samples[0]) if with_genotypes else None
        for lines in filter(len, blocks):
            tables.append(_parse_records(path, lines, record_count, sample_column))
            record_count += len(lines)
    if not tables:
        raise CopymixError(f"{path}: the VCF has no records")
    return pa.concat_tables(tables)


@contextmanager
def _open_records(file: InputFile) -> Iterator[tuple[pysam.VariantFile, IO[bytes]]]:
    """Yield the file as htslib opens it, and its decompressed bytes.

    htslib needs a file descriptor at offset 0, so a pipe, or a codec other than gzip, goes through a copy.
    """
    htslib_stream: IO[bytes]
    with ExitStack() as stack:
        if file.is_regular_file and file.codec in (None, "gzip"):
            # Given a path instead of a stream, pysam rejects a VCF that is compressed with gzip and not bgzip.
            htslib_stream, text_stream = stack.enter_context(file.path.open("rb")), file.stream
        else:
            htslib_stream = text_stream = stack.enter_context(tempfile.TemporaryFile())
            shutil.copyfileobj(file.stream, text_stream)
            text_stream.seek(0)
        with translate_read_errors(file.path, "a VCF"), pysam.VariantFile(htslib_stream) as vcf:
            if htslib_stream is text_stream and not vcf.is_bcf:
                text_stream.seek(0)  # htslib has moved the descriptor's offset past the header
            yield vcf, text_stream


def _read_text_records(stream: IO[bytes]) -> Iterator[pa.Array]:
    """Yield blocks of the lines of `stream`, without the header, empty lines and line terminators."""
    while line := stream.readline():
        if line.startswith(b"#CHROM"):
            break
    while text := stream.read(TEXT_BLOCK_BYTES) + stream.readline():
        lines = pc.split_pattern(pa.array([text.replace(b"\r", b"")]), "\n").values
        yield lines.filter(pc.greater(pc.binary_length(lines), 0))


def _format_bcf_records(vcf: pysam.VariantFile) -> Iterator[pa.Array]:
    """Yield blocks of the records of `vcf` as lines of text."""
    for lines in batched((str(record).rstrip("\n") for record in vcf), BCF_RECORDS_PER_BLOCK, strict=False):
        yield pa.array(lines, pa.binary())


def _parse_records(path: Path, lines: pa.Array, previous_count: int, sample_column: int | None) -> pa.Table:
    """Return the table of `read_vcf` for `lines`, which follow `previous_count` records."""
    last_column = sample_column or INFO
    fields = pc.split_pattern(lines, "\t", max_splits=last_column + 1)
    positions = _get_items(fields, POS)

    def require_all(is_valid: pa.BooleanArray, reason: str) -> None:
        if is_valid.false_count:
            raise CopymixError(f"{path}: record {previous_count + to_numpy(is_valid).argmin() + 1:,} {reason}")

    has_all_columns = pc.greater(pc.list_value_length(fields), last_column)
    require_all(has_all_columns, f"has fewer than {last_column + 1} tab-separated columns")
    require_all(pc.match_substring_regex(positions, POSITION_PATTERN), "has a POS that is not a whole number")
    columns = {"chr": _map_distinct(str, _get_items(fields, CHROM)), "pos": positions.cast(pa.int64())}
    columns["ref"] = _map_distinct(lambda ref: ref[:2], _get_items(fields, REF))  # 2 show that it is not one base
    columns["filter"] = _map_distinct(str, _get_items(fields, FILTER))
    alts = _get_items(fields, ALT)
    if sample_column is None:
        return pa.table(columns | {"alt": _map_distinct(_abbreviate_alts, alts)})

    formats = _get_items(fields, FORMAT).dictionary_encode()
    format_keys = [text.split(b":") for text in formats.dictionary.to_pylist()]
    call_fields = pc.split_pattern(_get_items(fields, sample_column), ":")

    def get_call_values(key: bytes) -> pa.Array:
        index_by_format = np.array([keys.index(key) if key in keys else -1 for keys in format_keys])
        return _get_items(call_fields, index_by_format.take(to_numpy(formats.indices)))

    genotypes = get_call_values(b"GT")
    require_all(pc.match_substring_regex(genotypes, GENOTYPE_PATTERN), "has a GT that is not a genotype, such as 0/1")
    alleles = _map_distinct(_normalize_alleles, alts, genotypes)
    haplotype_names = _map_distinct(_get_haplotype_names, genotypes, get_call_values(b"PSL"))
    columns |= {"alt": alleles.field("alt"), "gt": alleles.field("gt")}
    columns["ps"] = _map_distinct(_get_phase_set, get_call_values(b"PS"), get_call_values(b"PID"))
    columns["ft"] = _map_distinct(_get_failed_filters, get_call_values(b"FT"))
    return pa.table(columns | {name: haplotype_names.field(name) for name in ("first_psl", "second_psl")})


def _get_items(lists: pa.ListArray, index: int | IntArray) -> pa.Array:
    """Return the item at `index` of each of `lists`. It is empty if the index is negative or past the list's end."""
    offsets = to_numpy(lists.offsets)
    is_absent = (index < 0) | (index >= np.diff(offsets))
    return lists.values.take(pa.array(offsets[:-1] + index, mask=is_absent)).fill_null(b"")


def _map_distinct(function: Callable[..., object], *columns: pa.Array) -> pa.Array:
    """Return `function` of the decoded values of each row of the binary `columns`. It runs once per distinct row."""
    rows = pc.binary_join_element_wise(*columns, b"\t").dictionary_encode()
    arguments = (row.decode("utf-8", "backslashreplace").split("\t") for row in rows.dictionary.to_pylist())
    return pa.array([function(*values) for values in arguments]).take(rows.indices)


def _abbreviate_alts(alts: str) -> str:
    """Return at most 3 characters of ALT, which still show a comma, or that its one allele is not one base."""
    return "" if alts == "." else ",".join(alt[:2] for alt in alts.split(","))[:3]


def _normalize_alleles(alts: str, genotype: str) -> dict[str, str]:
    """Return the abbreviated ALT, and the genotype with one kind of separator.

    If the genotype has one ALT allele, the others are dropped: a joint call lists other samples' alleles too, and a
    gVCF lists <NON_REF>.
    """
    alt_alleles = [] if alts == "." else alts.split(",")
    calls = re.findall(r"\d+|\.", genotype)
    indices = [int(call) if call != "." and int(call) <= len(alt_alleles) else None for call in calls]
    if len(alt_indices := {index for index in indices if index}) == 1:
        alts = alt_alleles[alt_indices.pop() - 1]
        indices = [1 if index else index for index in indices]  # REF is 0, and a missing allele None
    return {"alt": _abbreviate_alts(alts), "gt": ("|" if _is_phased(genotype) else "/").join(map(str, indices))}


def _is_phased(genotype: str) -> bool:
    """Test whether every allele after the first is phased."""
    return "/" not in genotype[1:]


def _get_phase_set(phase_set: str, physical_phasing_id: str) -> str:
    """Return PS, or else PID: GATK may mark read-backed phasing by PID alone, and it holds only within that group."""
    return next((value for value in (phase_set, physical_phasing_id) if value not in MISSING_VALUES), "")


def _get_failed_filters(filters: str) -> str:
    return ";".join(code for code in filters.split(",") if code.upper() not in PASSING_FILTER_VALUES)


def _get_haplotype_names(genotype: str, phase_set_list: str) -> dict[str, str]:
    """Return the PSL values of a diploid genotype, with an empty string for an unphased allele."""
    first, *others = ("" if name in MISSING_VALUES else name for name in phase_set_list.split(","))
    if not _is_phased(genotype) and others != [""]:  # `|0/1` has a name for its first allele only
        first, others = "", []
    return {"first_psl": first, "second_psl": others[0] if others else ""}


def _select_sample(path: Path, vcf_samples: list[str], sample: str | None, sample_option: str) -> str:
    """Return `sample` if the VCF has it, or the VCF's only sample if `sample` is None."""
    if not vcf_samples:
        raise CopymixError(f"{path}: the VCF has no sample, and so no genotypes")
    if sample in vcf_samples or (sample is None and len(vcf_samples) == 1):
        return sample or vcf_samples[0]
    listed_samples = ", ".join(vcf_samples[:MAX_LISTED_SAMPLE_COUNT])
    raise UsageError(f"{sample_option} must name one of the samples of {path}: {listed_samples}")
