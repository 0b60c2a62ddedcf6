"""The reader for wiggle (wig) tracks, as HMMcopy's readCounter, gcCounter and mapCounter write them."""

import logging
import re
from pathlib import Path

import numpy as np

from copymix_cli.core.data import Bins, FloatArray, IntArray, normalize_contig_name
from copymix_cli.core.errors import CopymixError
from copymix_cli.core.intervals import find_containing_bins, find_matching_bins
from copymix_cli.core.limits import MAX_POSITION
from copymix_cli.io.counts.coordinates import convert_to_fraction
from copymix_cli.io.file_names import strip_compression_suffix
from copymix_cli.io.tables.columns import MAX_QUOTED_CHARACTERS
from copymix_cli.io.tables.input_file import InputFile, open_input
from copymix_cli.io.tables.lenient_parser import MISSING_VALUE_TOKENS, NUMBER_PATTERN

log = logging.getLogger(__name__)

DECLARATION_PATTERN = re.compile(r"\n(fixedStep|variableStep)\b(.*)")
COMMENT_LINE_PATTERN = re.compile(r"\n(?:track\b|browser\b|#).*")
EXPECTED_DECLARATION_MESSAGE = "expected a line such as 'fixedStep chrom=1 start=1 step=500000 span=500000'"
MAX_LISTED_CONTIG_COUNT = 5  # in a warning, so that it stays readable


def is_wig(file: InputFile) -> bool:
    """Return whether `file` has a wig declaration among its leading bytes, or the extension `.wig`."""
    has_declaration = bool(re.search(rb"\b(fixed|variable)Step chrom=", file.leading_bytes))
    return has_declaration or strip_compression_suffix(file.path).suffix.lower() == ".wig"


def read_wig(path: Path) -> tuple[Bins, FloatArray]:
    """Return the intervals and values of the wig at `path`, in file order."""
    with open_input(path) as file:
        return parse_wig(file)


def parse_wig(file: InputFile) -> tuple[Bins, FloatArray]:
    """Return the intervals and values of all sections of the open `file`, in file order."""
    # The patterns match a newline and then a line, so the first line needs one too.
    text = "\n" + file.stream.read().decode("utf-8-sig").replace("\r\n", "\n").replace("\r", "\n")
    preamble, *groups = DECLARATION_PATTERN.split(COMMENT_LINE_PATTERN.sub("\n", text))
    if preamble.strip() or not groups:
        line_number = preamble.removesuffix(preamble.lstrip()).count("\n")
        excerpt = preamble.strip()[:MAX_QUOTED_CHARACTERS]
        raise CopymixError(f"{file.name}, line {line_number}: {EXPECTED_DECLARATION_MESSAGE}, not {excerpt!r}")
    sections, line_number = [], preamble.count("\n") + 1
    for step_type, parameter_text, body in zip(groups[::3], groups[1::3], groups[2::3], strict=True):
        try:
            numbers = _parse_numbers(body, file.name, line_number)
            sections.append(_parse_section(step_type, parameter_text, body, numbers))
        except (KeyError, ValueError) as error:
            raise CopymixError(
                f"{file.name}, line {line_number}: {EXPECTED_DECLARATION_MESSAGE}, then one value a line"
            ) from error
        line_number += body.count("\n") + 1
    contig, start, end, values = map(np.concatenate, zip(*sections, strict=True))
    if not len(values):
        raise CopymixError(f"{file.name}: the track has no values")
    return Bins(contig, start, end), values


def _parse_numbers(body: str, source: str, first_line_number: int) -> FloatArray:
    """Return the whitespace-separated numbers of a section's `body`, with NaN for missing-value tokens."""
    try:
        return np.array(body.split(), float)
    except ValueError:
        for line_number, line in enumerate(body.split("\n"), first_line_number):
            for token in line.split():
                if token not in MISSING_VALUE_TOKENS and not NUMBER_PATTERN.fullmatch(token):
                    excerpt = token[:MAX_QUOTED_CHARACTERS]
                    raise CopymixError(f"{source}, line {line_number}: {excerpt!r} is not a number") from None
        return np.array(["nan" if token in MISSING_VALUE_TOKENS else token for token in body.split()], float)


def _parse_section(step_type: str, parameter_text: str, body: str, numbers: FloatArray) -> tuple[np.ndarray, ...]:
    """Return the contig, start, end and value arrays of one section. Raise KeyError or ValueError if it is invalid."""
    parameters = dict(token.split("=", 1) for token in parameter_text.split())
    if step_type == "fixedStep":
        if re.search(r"\S[ \t]+\S", body):
            raise ValueError("a fixedStep line has more than one value")
        step = _parse_coordinate(parameters["step"])
        start = _parse_coordinate(parameters["start"]) + step * np.arange(len(numbers))
        values = numbers
    else:
        step = 1
        start, values = numbers.reshape(-1, 2).T
    span = _parse_coordinate(parameters["span"]) if "span" in parameters else step
    end = start + span - 1
    if not (step >= 1 and ((start >= 0) & (start <= end) & (end <= MAX_POSITION)).all()):
        raise ValueError(f"step={step:g} and span={span:g} do not give intervals within [0, {MAX_POSITION}]")
    return np.full(len(values), parameters["chrom"]), start.astype(np.int64), end.astype(np.int64), values


def _parse_coordinate(text: str) -> float:
    """Parse a position or length in bases, which may be in scientific notation."""
    if not 0 <= (coordinate := float(text)) <= MAX_POSITION:
        raise ValueError(f"coordinate {text} is outside [0, {MAX_POSITION}]")
    return coordinate


def read_track_for_bins(path: Path, bins: Bins) -> FloatArray:
    """Return the GC or mappability fraction in each of `bins`, joined on contig and start; NaN where there is none."""
    track_bins, values = _normalize_track_coordinates(*read_wig(path))
    match_index = find_matching_bins(track_bins, bins)
    _require_same_grid(track_bins, bins, match_index, path)
    _require_same_contig_lengths(track_bins, bins, path)
    unmatched_indices = np.flatnonzero(match_index < 0)
    if len(unmatched_indices) == len(bins):
        raise CopymixError(
            f"{path}: no bin in common; it has {track_bins.format_region(0)}, not {bins.format_region(0)}"
        )
    if unmatched_count := len(unmatched_indices):
        contigs = ", ".join(list(dict.fromkeys(bins.contig[unmatched_indices]))[:MAX_LISTED_CONTIG_COUNT])
        first_region = bins.format_region(unmatched_indices[0])
        log.warning("%s has no value for %d bins (on %s), such as %s", path, unmatched_count, contigs, first_region)
    return np.where(match_index < 0, np.nan, convert_to_fraction(values, str(path))[match_index])


def _normalize_track_coordinates(track_bins: Bins, values: FloatArray) -> tuple[Bins, FloatArray]:
    """Return the track sorted by contig and start. Contigs that start at 0 are shifted to 1-based coordinates."""
    contig_names, contig_index = np.unique(track_bins.contig, return_inverse=True)
    normalized_names = np.array([normalize_contig_name(name) for name in contig_names])
    order = np.lexsort((track_bins.start, normalized_names[contig_index]))
    track_bins = track_bins[order]
    is_zero_based = (track_bins.start[track_bins.contigs.start_indices] == 0)[track_bins.contigs.contig_indices]
    return Bins(track_bins.contig, track_bins.start + is_zero_based, track_bins.end + is_zero_based), values[order]


def _require_same_grid(track_bins: Bins, bins: Bins, match_index: IntArray, path: Path) -> None:
    """Raise if one of `bins` starts inside a track bin that is not its match in `match_index`."""
    containing_index = find_containing_bins(track_bins, bins.contig, bins.start)
    if len(mismatched_indices := np.flatnonzero(containing_index != match_index)):
        index = mismatched_indices[0]
        bin_width, track_width = bins.width[index], track_bins.width[containing_index[index]]
        raise CopymixError(
            f"{path}: its bins of {track_width:,} bp are not the bins of {bin_width:,} bp "
            f"at {bins.format_region(index)}"
        )


def _require_same_contig_lengths(track_bins: Bins, bins: Bins, path: Path) -> None:
    """Raise if a contig's last bin starts more than its width past the end of that contig in the track."""
    last_bins = bins[np.roll(bins.is_contig_start, -1)]
    last_track_bins = track_bins[np.roll(track_bins.is_contig_start, -1)]
    track_end_by_contig = dict(
        zip(map(normalize_contig_name, last_track_bins.contig), last_track_bins.end.tolist(), strict=True)
    )
    for contig, start, end in zip(last_bins.contig, last_bins.start.tolist(), last_bins.end.tolist(), strict=True):
        track_end = track_end_by_contig.get(normalize_contig_name(contig), start)
        if start > track_end + (end - start + 1):
            raise CopymixError(
                f"{path}: contig {contig} ends at {track_end:,}, but the bins run to {end:,}; "
                "is the track of another genome build?"
            )
