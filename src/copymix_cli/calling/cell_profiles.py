"""Each cell's copy number in every bin, as events from its node, and the part of the history that they form.

Axes: N or n cells, U bins, W windows, R reference profiles, K fitted nodes, C clones, V nodes of a fragment.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from copymix_cli.calling.allele_coverage import fill_coverage_gaps
from copymix_cli.calling.cell_events import LeafGroup, build_leaf_data, infer_cell_events
from copymix_cli.calling.cell_groups import CellGroup
from copymix_cli.calling.clone_profiles import CloneProfiles, SubcloneProfiles
from copymix_cli.calling.event_costs import get_boundary_costs
from copymix_cli.calling.history_fragments import HistoryFragment, build_fragment
from copymix_cli.calling.node_profiles import NodeProfiles
from copymix_cli.calling.states import (
    StateSegments,
    call_amplified_bins,
    call_haplotype_a,
    find_loh,
    find_state_segments,
    keep_lost_haplotypes,
    mask_unknown_haplotypes,
    stack_haplotypes,
)
from copymix_cli.core.arrays import find_nonzero_runs, select_all_if_empty
from copymix_cli.core.data import BoolArray, FloatArray, IntArray
from copymix_cli.genome.baseline import compute_fraction_altered
from copymix_cli.genome.germline import are_normal
from copymix_cli.inference.clone_selection import Clones
from copymix_cli.model.config import MODEL
from copymix_cli.model.data import WindowData
from copymix_cli.model.event_hmm import EventHmm
from copymix_cli.model.noise import compute_variance
from copymix_cli.model.parameters import ModelParameters
from copymix_cli.model.posterior import CellPosterior
from copymix_cli.model.tree import ROOT
from copymix_cli.preprocess.usable_bins import UsableBins
from copymix_cli.qc.cell_qc import CellQc
from copymix_cli.qc.single_cell_fit import build_outlier_hmm


@dataclass(frozen=True)
class CellCallingModel:
    """The reference genomes that cells are called against: each node's, and last the germline, for outliers."""

    bins: UsableBins
    window_hmm: EventHmm
    reference_genomes: IntArray  # [R, H, U]
    reference_wgd_counts: IntArray  # [R] since the germline
    reference_wgd_probability: FloatArray  # [R] of that count
    reference_clones: IntArray  # [R] each one's row of `clone_offsets`
    founder_references: IntArray  # [R] the reference of each one's subclone
    node_references: IntArray  # [K] the reference of each fitted node's cells
    clone_offsets: FloatArray  # [C + 1, U] of each clone's emission mean from its state, in copies; the last is zero
    clone_ploidy: FloatArray  # [C]
    reference_has_haplotypes: BoolArray  # [R, U]; never the germline, which shows nothing of an outlier

    @classmethod
    def from_profiles(
        cls,
        bins: UsableBins,
        window_hmm: EventHmm,
        nodes: NodeProfiles,
        wgd_count_probability: FloatArray,
        clones: Clones,
        profiles: CloneProfiles,
        clone_ploidy: FloatArray,
        subclone_profiles: SubcloneProfiles,
    ) -> CellCallingModel:
        """Return the model of a fit whose nodes, clones and subclones have been called."""
        max_copy_number, max_offset = window_hmm.genotypes.max_copy_number, MODEL.max_mean_offset_copies
        has_offset = (profiles.states >= 0) & (profiles.states < max_copy_number)
        offsets = np.clip(profiles.emission_mean - profiles.states, -max_offset, max_offset) * has_offset
        subclones = np.append(clones.node_subclone[nodes.source_nodes], -1)
        founders = np.array([*(subclone.mrca for subclone in clones.subclones), len(nodes)])
        has_haplotypes = np.zeros((len(founders), len(bins)), bool)
        if subclone_profiles.haplotype_a_copy_number is not None:
            has_haplotypes[:-1] = subclone_profiles.haplotype_a_copy_number >= 0
        return cls(
            bins,
            window_hmm,
            np.vstack([nodes.genomes, nodes.genomes[[ROOT]]]),
            np.append(nodes.wgd_counts, 0),
            np.append(wgd_count_probability, 1),
            np.append(clones.node_clone[nodes.source_nodes], -1),
            founders[subclones],
            nodes.cell_nodes,
            np.pad(offsets, ((0, 1), (0, 0))).astype(np.float32),
            clone_ploidy,
            has_haplotypes[subclones],
        )

    @property
    def germline_index(self) -> int:
        return len(self.reference_genomes) - 1

    @cached_property
    def reference_states(self) -> IntArray:
        """[R, U] total copy number."""
        return self.reference_genomes.sum(axis=1, dtype=np.int16)

    @cached_property
    def outlier_hmm(self) -> EventHmm:
        return build_outlier_hmm(self.window_hmm)


@dataclass(frozen=True)
class CellCallingInputs:
    """What the fit on windows found of each cell. Indexing selects cells."""

    scale: FloatArray  # [n]
    clone_ploidy: FloatArray  # [n] NaN for a cell that has no clone
    variance_coefficients: FloatArray  # [n, 3]
    poisson_variance: FloatArray  # [n]
    haplotype_copies: IntArray | None  # [n, W, 2] with alleles
    has_node_genotype: BoolArray | None  # [n, W] with alleles
    has_allele_reads: BoolArray | None  # [n, W] with alleles

    @classmethod
    def from_posterior(
        cls,
        data: WindowData,
        parameters: ModelParameters,
        posterior: CellPosterior,
        cell_qc: CellQc,
        clone_ploidy: FloatArray,
    ) -> CellCallingInputs:
        genotypes = parameters.hmm.genotypes
        coefficients = np.where(
            cell_qc.is_outlier[:, None], cell_qc.white_noise_coefficients, data.variance_coefficients
        )
        haplotype_copies = has_node_genotype = has_allele_reads = None
        if data.alleles:
            has_allele_reads = data.alleles.read_count > 0
            node_profiles = parameters.tree.profiles[posterior.labels]
            profiles = np.where(posterior.genotypes < len(genotypes), posterior.genotypes, node_profiles)
            has_node_genotype = (profiles == node_profiles) & ~cell_qc.is_outlier[:, None]
            profiles[cell_qc.has_private_wgd] = genotypes.genotype_after_wgd[profiles[cell_qc.has_private_wgd]]
            profiles[cell_qc.is_outlier] = cell_qc.outlier_profiles
            haplotype_copies = genotypes.haplotype_copies.astype(np.int8)[profiles]
        scale = cell_qc.scale.astype(np.float32)
        return cls(
            scale,
            clone_ploidy,
            coefficients,
            data.poisson_variance,
            haplotype_copies,
            has_node_genotype,
            has_allele_reads,
        )

    def __getitem__(self, rows: IntArray | BoolArray | slice) -> CellCallingInputs:
        return CellCallingInputs(*(None if values is None else values[rows] for values in vars(self).values()))  # type: ignore[arg-type]


@dataclass(frozen=True)
class CellCopyNumber:
    """The calls of n cells, and their [n] summaries."""

    segments: StateSegments
    history: HistoryFragment
    ploidy: FloatArray  # mean copy number of the autosomes
    is_normal: BoolArray
    fraction_altered: FloatArray  # of the autosomes' bases, off the baseline
    breakpoint_count: IntArray
    private_event_count: IntArray  # since the founder of the cell's subclone


def call_cell_profiles(
    model: CellCallingModel, depth: FloatArray, inputs: CellCallingInputs, groups: list[CellGroup]
) -> CellCopyNumber:
    """Return the calls of the cells of `groups`, whose corrected relative `depth` [n, U] is in the same order."""
    bins, windows, layout = model.bins.intervals, model.bins.windows, model.bins.layout
    max_copy_number, cell_count = model.window_hmm.genotypes.max_copy_number, len(depth)
    references, has_wgd = np.array([(group.reference, group.has_wgd) for group in groups]).T
    group_genomes = model.reference_genomes[references] << has_wgd[:, None, None].astype(np.int16)
    group_states = np.minimum(group_genomes.sum(axis=1, dtype=np.int16), max_copy_number)
    cell_groups = np.repeat(np.arange(len(groups)), [len(group.cells) for group in groups])
    child_nodes = np.concatenate([group.child_nodes for group in groups])
    leaf_groups = np.append(
        cell_groups, np.repeat(np.arange(len(groups)), [len(group.child_nodes) for group in groups])
    )

    scale, is_observed = inputs.scale[:, None], ~np.isnan(depth)
    offsets = model.clone_offsets[model.reference_clones[references]] * (1 + has_wgd[:, None]).astype(np.float32)
    data = build_leaf_data(
        depth * scale - offsets[cell_groups],
        group_states[cell_groups],
        inputs.variance_coefficients * scale ** np.array([2, 1, 0], np.float32),
        inputs.poisson_variance / inputs.variance_coefficients.sum(axis=1),
        windows.scaled_bin_exposure,
        np.minimum(model.reference_states[child_nodes], max_copy_number),
        max_copy_number,
    )
    boundary_costs = get_boundary_costs(model.window_hmm, windows, group_states)
    if (is_outlier := references == model.germline_index).any():
        boundary_costs[is_outlier] = get_boundary_costs(model.outlier_hmm, windows, group_states[is_outlier])
    leaf_sets = [
        LeafGroup(np.flatnonzero(leaf_groups == index), group.may_share_events) for index, group in enumerate(groups)
    ]
    forest, node_groups, support, events = infer_cell_events(
        data, leaf_sets, group_states, boundary_costs, bins.contigs
    )
    node_states = np.clip(group_states[node_groups] + events.accumulate_changes(forest, len(bins)), 0, max_copy_number)

    capped_states = states = node_states[forest.leaf_nodes[:cell_count]]
    if (is_amplified := (states == max_copy_number) & is_observed).any():
        variance = compute_variance(inputs.variance_coefficients, np.fmax(depth, 0)) / windows.scaled_bin_exposure
        states = call_amplified_bins(
            states, depth * scale, np.sqrt(variance) * scale, is_amplified, bins.is_contig_start
        )
    genomes = _call_haplotypes(model, states, group_genomes[cell_groups], inputs)
    leaf_genomes = np.vstack([genomes, model.reference_genomes[child_nodes]])
    history = build_fragment(
        forest,
        node_groups,
        support,
        node_states,
        leaf_genomes,
        groups,
        group_genomes,
        bins.is_contig_start,
        max_copy_number,
    )

    founder_states = model.reference_states[model.founder_references[references]] << has_wgd[:, None].astype(np.int16)
    private_changes = capped_states - np.minimum(founder_states, max_copy_number)[cell_groups]
    states = states if is_observed.all() else np.where(is_observed, states, -1)
    a_copies = None
    if inputs.has_allele_reads is not None:
        # Without reads of its own, a cell has its reference's haplotypes wherever it has no private event.
        is_covered = fill_coverage_gaps(inputs.has_allele_reads, model.window_hmm.contigs)
        is_inherited = model.reference_has_haplotypes[references[cell_groups]] & (private_changes == 0)
        a_copies = mask_unknown_haplotypes(states, genomes[:, 0], windows.expand_to_bins(is_covered) | is_inherited)
    segments = find_state_segments(states, bins.is_contig_start, a_copies)
    is_breakpoint = (np.diff(segments.rows) == 0) & (np.diff(bins.contigs.contig_indices[segments.first_bins]) == 0)
    autosomal_bases = (bins.width * select_all_if_empty(layout.is_autosomal)).astype(np.float32)
    copy_sum = np.maximum(states, 0).astype(np.float32) @ autosomal_bases
    return CellCopyNumber(
        segments,
        history,
        ploidy=copy_sum / np.maximum(is_observed @ autosomal_bases, 1e-9),
        is_normal=are_normal(states, bins, layout, find_loh(states, a_copies)),
        fraction_altered=compute_fraction_altered(states, inputs.clone_ploidy, autosomal_bases),
        breakpoint_count=np.bincount(segments.rows[1:][is_breakpoint], minlength=cell_count),
        private_event_count=np.bincount(
            find_nonzero_runs(private_changes, bins.is_contig_start)[0], minlength=cell_count
        ),
    )


def _call_haplotypes(
    model: CellCallingModel, states: IntArray, reference_genomes: IntArray, inputs: CellCallingInputs
) -> IntArray:
    """Return the [n, H, U] genomes of `states` [n, U]. A cell has its reference's haplotypes where it has no event."""
    if inputs.haplotype_copies is None or inputs.has_node_genotype is None:
        return stack_haplotypes(states, None)
    windows = model.bins.windows
    is_inherited = windows.expand_to_bins(inputs.has_node_genotype) & (states == reference_genomes.sum(axis=1))
    a_copies = np.where(
        is_inherited, reference_genomes[:, 0], call_haplotype_a(states, inputs.haplotype_copies, windows)
    )
    return keep_lost_haplotypes(stack_haplotypes(states, a_copies), reference_genomes)
