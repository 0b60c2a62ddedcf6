"""Convert the PSL field of VCF 4.4 to phase sets.

A PS value names a block, in which the order of the GT alleles gives the phase. A PSL value names the haplotype of one
allele, in any order. The two names of one diploid genotype are opposite haplotypes, so a phase set is a connected
component of the graph of such pairs, and its two-colouring gives haplotypes A and B.
"""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

type HaplotypeNames = tuple[str, str]
"""The PSL values of the first and second GT allele. One of them may be empty."""


class Phase(NamedTuple):
    """The phase set of a genotype, and its orientation in that set."""

    phase_set: str  # the first haplotype name of the set
    is_swapped: bool  # haplotype A is the second GT allele


def resolve_phases(name_pairs: Iterable[HaplotypeNames]) -> dict[HaplotypeNames, Phase]:
    """Return the phase of each pair. Haplotype A is the first GT allele of the first pair in each phase set.

    Pairs in a component with an odd cycle are omitted, because two haplotypes cannot satisfy them.
    """
    distinct_pairs = list(dict.fromkeys(name_pairs))
    opposite_names = defaultdict[str, list[str]](list)
    for first, second in distinct_pairs:
        if first and second and first != second:  # a repeated name is used like PS: it links no haplotypes
            opposite_names[first].append(second)
            opposite_names[second].append(first)

    phase_set_by_name: dict[str, str] = {}
    is_haplotype_b: dict[str, bool] = {}
    inconsistent_sets: set[str] = set()
    for first, second in distinct_pairs:
        if (root := first or second) in phase_set_by_name:
            continue
        stack = [(root, not first)]
        while stack:
            name, is_b = stack.pop()
            if name not in phase_set_by_name:
                phase_set_by_name[name], is_haplotype_b[name] = root, is_b
                stack.extend((opposite, not is_b) for opposite in opposite_names[name])
            elif is_haplotype_b[name] != is_b:
                inconsistent_sets.add(root)
    return {
        (first, second): Phase(phase_set, is_haplotype_b[first] if first else not is_haplotype_b[second])
        for first, second in distinct_pairs
        if (phase_set := phase_set_by_name[first or second]) not in inconsistent_sets
    }
