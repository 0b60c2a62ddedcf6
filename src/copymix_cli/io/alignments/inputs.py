"""The selected alignment files and cells, validated once for all the tables that one scan counts."""

from dataclasses import dataclass

from copymix_cli.counting.binning import ContigLengths
from copymix_cli.io.alignments.cell_ids import CellAllowlist, read_cell_allowlist, select_files
from copymix_cli.io.alignments.files import AlignmentFileInfo, inspect_files, require_contigs
from copymix_cli.io.alignments.selection import ReadSelection
from copymix_cli.io.genome.fasta import read_fasta_contig_lengths, validate_same_genome
from copymix_cli.runtime.executor import Executor


@dataclass(frozen=True)
class AlignmentInputs:
    """The files of `selection`, without those whose cell `allowlist` lacks."""

    selection: ReadSelection
    allowlist: CellAllowlist | None
    files: list[AlignmentFileInfo]

    @classmethod
    def from_selection(cls, selection: ReadSelection, executor: Executor) -> AlignmentInputs:
        allowlist = read_cell_allowlist(selection)
        return cls(selection, allowlist, inspect_files(select_files(selection, allowlist), executor))

    @property
    def contig_lengths(self) -> ContigLengths:
        """The contigs of the first file, whose spelling the bin table keeps."""
        return self.files[0].contig_lengths

    def require_contigs(self, contig_lengths: ContigLengths) -> None:
        """Raise `CopymixError` unless every file and the reference have `contig_lengths`, of the first file."""
        require_contigs(self.files, contig_lengths)
        if reference := self.selection.reference:
            validate_same_genome(self.files[0].path, contig_lengths, reference, read_fasta_contig_lengths(reference))
