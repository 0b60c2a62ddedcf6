"""Parse the genome assembly from the header of a GTF or GFF3 file."""

import re

# In order of precedence. GENCODE's lift37 files name the source assembly first, and then the one they are mapped to.
ASSEMBLY_PATTERNS = (
    r"^#+ *description:.*\bmapped to (\w+)",  # GENCODE lift37
    r"^#[#!]genome-(?:build|version)[ \t]+(\S.*)",  # Ensembl, RefSeq and the GFF3 specification
    r"^#+ *description:.*\bgenome \(([^)]+)\)",  # GENCODE
)
TAXON_PATTERN = r"^##species[ \t].*\bid=(\d+)"


def parse_assembly(header: str) -> str | None:
    """Return the assembly that the comment lines in `header` declare, or else their NCBI taxon, or else None."""
    for pattern in ASSEMBLY_PATTERNS:
        if match := re.search(pattern, header, re.MULTILINE):
            return match[1].strip()
    match = re.search(TAXON_PATTERN, header, re.MULTILINE)
    return f"NCBI taxon {match[1]}" if match else None
