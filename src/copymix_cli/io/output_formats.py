"""The file extensions of each output format, and the check that an output path does not name another format."""

from pathlib import Path
from typing import NamedTuple

from copymix_cli.core.errors import UsageError


class OutputFormat(NamedTuple):
    """A type of output, with its name in error messages and its valid extensions."""

    description: str
    extensions: tuple[str, ...]
    is_compressible: bool = False  # `.gz` may follow


TABLE_FORMAT = OutputFormat("a table", (".tsv", ".csv", ".txt", ".parquet"), is_compressible=True)
SEG_FORMAT = OutputFormat("a SEG table", (".seg", *TABLE_FORMAT.extensions), is_compressible=True)
BEDGRAPH_FORMAT = OutputFormat("a bedGraph", (".bedgraph", ".bg", ".bdg", ".bed", ".tsv", ".txt"), is_compressible=True)
NEWICK_FORMAT = OutputFormat("a Newick tree", (".nwk", ".newick", ".tree", ".txt"), is_compressible=True)
ANNDATA_FORMAT = OutputFormat("an AnnData file", (".h5ad", ".h5", ".hdf5"))
REPORT_FORMAT = OutputFormat("a page or a figure", (".html", ".htm", ".png", ".pdf", ".svg"))
DIRECTORY_FORMAT = OutputFormat("a directory", ())

UNSUPPORTED_EXTENSIONS = (
    ".bam .cram .sam .bai .crai .csi .tbi .fa .fasta .fna .fai .gzi .fq .fastq .vcf .bcf .wig .bw .bigwig .bb .gtf "
    ".gff .mtx .bz2 .xz .zst .zstd .lz4 .bgz .zip .7z .tar .tgz .xlsx .xls .ods .docx .json .yaml .yml .xml .rds "
    ".rda .rdata .npy .npz .pkl .pq .feather .arrow .loom .zarr .sqlite .jpg .jpeg .tif .tiff"
)
KNOWN_EXTENSIONS = {".gz", *UNSUPPORTED_EXTENSIONS.split()}.union(
    *(known.extensions for known in (SEG_FORMAT, BEDGRAPH_FORMAT, NEWICK_FORMAT, ANNDATA_FORMAT, REPORT_FORMAT))
)


def validate_extension(path: Path, output_format: OutputFormat) -> None:
    """Raise UsageError if the extension of `path` is that of another format. Unknown ones, as in `bins.run2`, pass."""
    is_compressed = output_format.is_compressible and path.suffix.lower() == ".gz"
    extension = (path.with_suffix("") if is_compressed else path).suffix.lower()
    is_other_format = extension in KNOWN_EXTENSIONS and extension not in output_format.extensions
    if not (is_other_format or (is_compressed and extension == ".parquet")):
        return
    full_extension = f"{extension}.gz" if is_compressed else extension
    hint = "leave the extension out"
    if output_format.extensions:
        hint = f"end its name in {', '.join(output_format.extensions)}"
    if output_format.is_compressible:
        hint += " (text may add .gz)"
    raise UsageError(
        f"{path}: the result is {output_format.description}, and copymix does not write it as {full_extension}; {hint}"
    )
