"""Merge the SAM headers of several files, so that their records can be written to one BAM."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np

from copymix_cli.core.data import IntArray, normalize_contig_name
from copymix_cli.io.alignments.files import AlignmentFileInfo, open_alignments, parse_header_fields, read_header_lines
from copymix_cli.io.alignments.read_groups import ReadGroups
from copymix_cli.io.genome.fasta import validate_same_genome


class MergedHeader:
    """The union of the headers of several files. Contigs keep the order and spelling of their first occurrence."""

    def __init__(self, files: Iterable[AlignmentFileInfo]) -> None:
        self.contig_lengths: dict[str, int] = {}
        self.contig_id_maps: dict[Path, IntArray] = {}  # from each file's contig IDs to the merged IDs
        self.read_groups = ReadGroups()
        self._contig_lines: list[str] = []
        self._program_and_comment_lines: dict[Path, list[str]] = {}
        self._first_path_by_contig: dict[str, Path] = {}
        id_map_cache: dict[tuple[object, ...], IntArray] = {}  # most files have the same contigs
        for file in files:
            with open_alignments(file.path) as alignments:
                names, lengths, lines = alignments.references, alignments.lengths, read_header_lines(alignments)
            if (names, lengths) not in id_map_cache:
                contig_lengths = dict(zip(names, lengths, strict=True))
                id_map_cache[names, lengths] = self._add_contigs(file.path, contig_lengths, lines)
            self.contig_id_maps[file.path] = id_map_cache[names, lengths]
            self._program_and_comment_lines[file.path] = [line for line in lines if line.startswith(("@PG", "@CO"))]
            self.read_groups.add_header(file.path, lines)

    def build_lines(self, files: Iterable[AlignmentFileInfo], sample: str, read_group_ids: Iterable[str]) -> list[str]:
        """Return the header lines, except @HD, for records of `files` that form one `sample`.

        `read_group_ids` are merged IDs. @PG lines are deduplicated by ID, and `@CO CB:` cell declarations are dropped.
        """
        unique_lines: dict[object, str] = {}
        for file in files:
            for line in self._program_and_comment_lines[file.path]:
                fields = parse_header_fields(line)
                if line.startswith("@PG"):
                    unique_lines.setdefault(("@PG", fields.get("ID")), line)
                elif "CB" not in fields:
                    unique_lines[line] = line
        read_group_lines = self.read_groups.format_header_lines(sample, read_group_ids)
        return [*self._contig_lines, *read_group_lines, *unique_lines.values()]

    def _add_contigs(self, path: Path, contig_lengths: dict[str, int], header_lines: list[str]) -> IntArray:
        """Add the new contigs of `path`, and validate the lengths of the others.

        Return the merged ID of each of its contigs, and a last entry that maps the ID -1 of unplaced reads to itself.
        """
        line_by_name = {parse_header_fields(line).get("SN"): line for line in header_lines if line.startswith("@SQ")}
        alias_by_key = {normalize_contig_name(name): name for name in self.contig_lengths if name not in contig_lengths}
        merged_names = [
            name if name in self.contig_lengths else alias_by_key.pop(normalize_contig_name(name), name)
            for name in contig_lengths
        ]
        for (name, length), merged_name in zip(contig_lengths.items(), merged_names, strict=True):
            if merged_name in self.contig_lengths:
                expected_lengths = {merged_name: self.contig_lengths[merged_name]}
                validate_same_genome(self._first_path_by_contig[merged_name], expected_lengths, path, {name: length})
            else:
                self.contig_lengths[merged_name], self._first_path_by_contig[merged_name] = length, path
                self._contig_lines.append(line_by_name.get(name, f"@SQ\tSN:{name}\tLN:{length}"))
        id_by_name = {name: contig_id for contig_id, name in enumerate(self.contig_lengths)}
        return np.array([*(id_by_name[name] for name in merged_names), -1], "<i4")
