"""A fitted model as the named arrays of `model.npz`, and back. The names are part of the stored format."""

from typing import Any

import numpy as np

from copymix_cli.calling.cell_profiles import CellCallingModel
from copymix_cli.core.arrays import find_indices, select_all_if_empty
from copymix_cli.core.data import Bins, BoolArray, FloatArray
from copymix_cli.genome.layout import GenomeLayout
from copymix_cli.inference.clone_selection import Clones
from copymix_cli.inference.subclones import Subclone
from copymix_cli.model.bias_factors import BiasFactors
from copymix_cli.model.event_hmm import EventHmm
from copymix_cli.model.event_prior import EventPrior
from copymix_cli.model.genotypes import Genotypes
from copymix_cli.model.parameters import ModelParameters
from copymix_cli.model.tied_means import TiedEmissionMeans
from copymix_cli.model.tree import ROOT, Tree
from copymix_cli.pipeline.fitted_model import FittedModel
from copymix_cli.pipeline.solution import Columns
from copymix_cli.ploidy.config import PLOIDY
from copymix_cli.ploidy.constraints import PloidyConstraints
from copymix_cli.preprocess.bias_correction import BiasCorrection
from copymix_cli.preprocess.normalization import NormalizationModel
from copymix_cli.preprocess.origin_firing import FiringModel
from copymix_cli.preprocess.replication import SPhaseModel
from copymix_cli.preprocess.s_phase_mixture import SPhaseMixture
from copymix_cli.preprocess.usable_bins import UsableBins
from copymix_cli.preprocess.windows import Windows
from copymix_cli.qc.cell_qc import QcModel
from copymix_cli.qc.doublets import DoubletModel

# Each maps a stored name to a field.
BIAS_CORRECTION_FIELDS = {
    "usable": "is_usable",
    "shared_bias": "shared_bias",
    "gc_basis": "gc_basis",
    "typical": "mean_depth_profile",
    "usual_curve": "gc_coefficient_prior",
}
S_PHASE_FIELDS = {
    "timing_pattern": "timing_profile",
    "timing_lineages": "lineage_profiles",
    "timing_least": "min_amplitude",
}
S_PHASE_MIXTURE_FIELDS = {
    "timing_resting": "lineage_baseline",
    "timing_spread": "baseline_sd",
    "timing_weights": "weights",
    "timing_range": "amplitude_range",
}
FIRING_FIELDS = {
    "firing_timing": "window_timing",
    "firing_depth": "lineage_depth",
    "firing_concavity": "typical_concavity",
}
TIED_MEANS_FIELDS = {"family_heads": "representative_profiles", "family_levels": "means"}
TREE_FIELDS = {"group_profiles": "profiles", "group_parents": "parent", "group_doubled": "has_wgd"}
BIAS_FACTOR_FIELDS = {"wave_patterns": "loadings", "wave_variance": "score_variance"}
DOUBLET_FIELDS = {"blendable": "source_means", "ambient": "ambient_depth"}
CALLING_FIELDS = {
    "clone_offsets": "clone_offsets",
    "clone_ploidy": "clone_ploidy",
    "reference_doublings": "reference_wgd_counts",
    "reference_doubling_probability": "reference_wgd_probability",
    "reference_founders": "founder_references",
    "group_references": "node_references",
    "reference_clones": "reference_clones",
}

# For a fit that stores neither: no biased cells, and the amplitude of half the genome at twice the depth.
S_PHASE_MIXTURE_DEFAULTS = {"timing_weights": np.array([0.5, 1e-9, 1e-9, 0.5]), "timing_range": np.array(1 / 3)}


def serialize_models(models: list[FittedModel]) -> Columns:
    """Return the arrays of `model.npz`. Those of the second genome of a joint reference start with `genome2_`."""
    return {
        _get_genome_prefix(index) + name: values
        for index, model in enumerate(models)
        for name, values in serialize_model(model).items()
    }


def select_genome_arrays(arrays: Columns, genome_index: int) -> Columns:
    """Return the arrays of one genome's model from those of `serialize_models`; none if it had no cells."""
    prefix = _get_genome_prefix(genome_index)
    return {name.removeprefix(prefix): values for name, values in arrays.items() if name.startswith(prefix)}


def serialize_model(model: FittedModel) -> Columns:
    """Return the arrays of one genome's model."""
    normalization, parameters, qc_model, clones = model.normalization, model.parameters, model.qc_model, model.clones
    hmm, replication_windows = parameters.hmm, normalization.replication_windows
    bin_loadings = parameters.bias_factors.bin_loadings
    arrays = {
        **_get_stored_values(normalization.bias_correction, BIAS_CORRECTION_FIELDS),
        **(_serialize_s_phase_model(normalization.s_phase_model) if normalization.s_phase_model else {}),
        "windows": [normalization.windows.start_indices, hmm.boundary_type],
        "stretches": [replication_windows.start_indices, replication_windows.boundary_type],
        "dispersion": model.baseline_dispersion,
        **({} if model.background is None else {"background": [model.background, parameters.background_sd]}),
        "genotypes": [hmm.genotypes.max_copy_number, hmm.genotypes.is_phased],
        "event_counts": hmm.prior.transition_counts,
        **_get_stored_values(parameters.tied_means, TIED_MEANS_FIELDS),
        **_get_stored_values(parameters.tree, TREE_FIELDS),
        "group_weights": parameters.weights,
        **_get_stored_values(parameters.bias_factors, BIAS_FACTOR_FIELDS),
        **({} if bin_loadings is None else {"wave_bin_patterns": bin_loadings}),
        **_get_stored_values(qc_model.doublet_model, DOUBLET_FIELDS),
        "usual_cell": [qc_model.normal_private_fraction, qc_model.baseline_overdispersion],
        "artefact_length": qc_model.artefact_length,
        "clones": clones.names,
        "group_clones": clones.node_clone,
        "clone_normal": model.is_normal_clone,
        "subclones": clones.subclone_names,
        "subclone_groups": [subclone.has_node for subclone in clones.subclones],
        "reference_states": model.calling_model.reference_states,
        **_get_stored_values(model.calling_model, CALLING_FIELDS),
    }
    return {name: np.asarray(values) for name, values in arrays.items()}


def deserialize_model(arrays: Columns, bins: Bins, layout: GenomeLayout, tracks: dict[str, FloatArray]) -> FittedModel:
    """Return the model for assigning cells by depth alone. `bins`, `layout` and `tracks` cover every bin of the fit."""
    bias_correction = BiasCorrection(**_get_field_values(arrays, BIAS_CORRECTION_FIELDS))
    windows, replication_windows = (
        Windows(arrays[name][0], arrays[name][1], bias_correction.exposure) for name in ("windows", "stretches")
    )
    s_phase_model = _deserialize_s_phase_model(arrays) if "timing_pattern" in arrays else None
    normalization = NormalizationModel(bias_correction, windows, replication_windows, s_phase_model)
    usable_bins = UsableBins.from_normalization(bins, layout, tracks, normalization)

    genotypes = Genotypes(int(arrays["genotypes"][0]), bool(arrays["genotypes"][1]))
    background, background_sd = arrays["background"].tolist() if "background" in arrays else (None, 0.0)
    parameters = ModelParameters(
        Tree(**_get_field_values(arrays, TREE_FIELDS)),
        arrays["group_weights"],
        EventHmm(genotypes, windows.boundary_type, EventPrior(arrays["event_counts"])),
        TiedEmissionMeans(**_get_field_values(arrays, TIED_MEANS_FIELDS)),
        genotypes.attenuate_imbalance(1),
        BiasFactors(**_get_field_values(arrays, BIAS_FACTOR_FIELDS), bin_loadings=arrays.get("wave_bin_patterns")),
        background_sd,
    )
    normal_private_fraction, baseline_overdispersion = arrays["usual_cell"].tolist()
    qc_model = QcModel(
        normal_private_fraction,
        baseline_overdispersion,
        float(arrays.get("artefact_length", max(PLOIDY.artefact_lengths))),  # the most cautious, before format 4
        DoubletModel(**_get_field_values(arrays, DOUBLET_FIELDS)),
        PloidyConstraints(select_all_if_empty(usable_bins.window_layout.is_autosomal), genotypes.max_copy_number),
    )
    subclones = [  # assignment needs only their names and nodes; the `subclones` table has the rest
        Subclone(name, clone="", parent="", has_node=has_node, mrca=ROOT, evidence=np.nan)
        for name, has_node in zip(arrays["subclones"].tolist(), arrays["subclone_groups"], strict=True)
    ]
    clones = Clones(arrays["clones"].tolist(), arrays["group_clones"], subclones)
    if "reference_states" not in arrays:
        arrays = arrays | _migrate_subclone_references(
            arrays, parameters.tree, clones, select_all_if_empty(usable_bins.layout.is_autosomal)
        )
    calling_model = CellCallingModel(
        usable_bins,
        parameters.hmm,
        arrays["reference_states"][:, None],
        reference_has_haplotypes=np.zeros(arrays["reference_states"].shape, bool),
        **_get_field_values(arrays, CALLING_FIELDS),
    )
    dispersion = float(arrays["dispersion"])
    return FittedModel(
        normalization, dispersion, background, parameters, qc_model, clones, arrays["clone_normal"], calling_model
    )


def _migrate_subclone_references(arrays: Columns, tree: Tree, clones: Clones, is_autosomal: BoolArray) -> Columns:
    """Return the references of a fit before format 4, which has one for each subclone, and last the germline."""
    states = np.maximum(arrays["subclone_states"], 0)
    heaviest_nodes = (arrays["subclone_groups"] * arrays["group_weights"]).argmax(axis=1)
    return {
        "reference_states": states,
        "clone_ploidy": states[find_indices(clones.subclone_names, clones.names)].mean(axis=1, where=is_autosomal),
        "reference_doublings": np.append(tree.wgd_counts[heaviest_nodes], 0),
        "reference_doubling_probability": np.full(len(states), np.nan),
        "reference_founders": np.arange(len(states)),
        "group_references": clones.node_subclone,
    }


def _get_genome_prefix(genome_index: int) -> str:
    return f"genome{genome_index + 1}_" if genome_index else ""


def _serialize_s_phase_model(model: SPhaseModel) -> dict[str, Any]:
    """Return the parameters of `model` under their stored names."""
    return {
        **_get_stored_values(model, S_PHASE_FIELDS),
        **_get_stored_values(model.mixture, S_PHASE_MIXTURE_FIELDS),
        **(_get_stored_values(model.firing_model, FIRING_FIELDS) if model.firing_model else {}),
    }


def _deserialize_s_phase_model(arrays: Columns) -> SPhaseModel:
    """Return the S-phase model in `arrays`, of which `S_PHASE_MIXTURE_DEFAULTS` and `FIRING_FIELDS` are optional."""
    arrays = S_PHASE_MIXTURE_DEFAULTS | arrays
    return SPhaseModel(
        mixture=SPhaseMixture(**_get_field_values(arrays, S_PHASE_MIXTURE_FIELDS)),
        firing_model=FiringModel(**_get_field_values(arrays, FIRING_FIELDS)) if "firing_timing" in arrays else None,
        **_get_field_values(arrays, S_PHASE_FIELDS),
    )


def _get_stored_values(instance: object, field_names: dict[str, str]) -> dict[str, Any]:
    """Return the fields of `instance` under their stored names."""
    return {stored_name: getattr(instance, field_name) for stored_name, field_name in field_names.items()}


def _get_field_values(arrays: Columns, field_names: dict[str, str]) -> dict[str, Any]:
    """Return the stored arrays under their field names."""
    return {field_name: arrays[stored_name] for stored_name, field_name in field_names.items()}
