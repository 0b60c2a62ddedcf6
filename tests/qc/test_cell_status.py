"""Tests of `qc.cell_qc` and `qc.single_cell_fit` on one hand-built cell at a time."""

from dataclasses import replace

import numpy as np
import pytest
from engine_factories import (
    CONSTRAINTS,
    DIPLOID,
    MAX_COPY_NUMBER,
    TUMOUR,
    WINDOW_COUNT,
    make_data,
    make_parameters,
    make_posterior,
    make_profile,
    run_e_step,
)

from copymix_cli.model.posterior import CellPosterior
from copymix_cli.ploidy.config import PLOIDY
from copymix_cli.qc import cell_qc
from copymix_cli.qc.cell_qc import QcModel, classify_cells, find_bad_cells, fit_qc_model
from copymix_cli.qc.doublets import DoubletModel
from copymix_cli.qc.single_cell_fit import compute_outlier_log_odds, estimate_cell_scale
from copymix_cli.runtime.executor import Executor

QC_MODEL = QcModel(
    0, 0, min(PLOIDY.artefact_lengths), DoubletModel(np.float32([DIPLOID]), np.empty((0, WINDOW_COUNT))), CONSTRAINTS
)
UNRELATED = make_profile((0, 20, 1), (20, 40, 4), (40, 60, 1), (60, 80, 4), (100, 130, 1), (160, 180, 3), (180, 200, 1))


def check_cell(copies, node_profile=TUMOUR, private_fraction=None, sd=0.05, **qc_fields):
    """Return the QC of a cell with `copies` [W] that is assigned to a node with `node_profile`."""
    data, parameters = make_data([copies], sd), make_parameters([DIPLOID, node_profile])
    posterior = make_posterior(parameters, [1])
    if private_fraction is None:
        private_fraction = (np.round(copies) != node_profile).mean()
    return find_bad_cells(data, parameters, posterior, np.array([private_fraction]), replace(QC_MODEL, **qc_fields))


def has_private_wgd(monkeypatch, copies, status="assigned"):
    """Test whether a cell with `copies` [W] and `status` has doubled since its node, which has `TUMOUR`."""

    def find_cells_with_status(*arguments):
        return replace(find_bad_cells(*arguments), status=np.array([status]), wgd_probability=np.zeros(1))

    monkeypatch.setattr(cell_qc, "find_bad_cells", find_cells_with_status)
    data, parameters = make_data([copies], 0.04), make_parameters([TUMOUR])
    node_posterior = run_e_step(data, parameters)
    posterior = CellPosterior(
        node_posterior.window_log_likelihood,
        node_posterior.node_scales,
        parameters.weights,
        genotypes=TUMOUR[None],
        private_fraction=np.zeros(1),
        bias_scores=np.zeros((1, 0)),
    )
    return classify_cells(data, parameters, posterior, QC_MODEL, Executor()).has_private_wgd[0]


def add_white_noise(copies, sd):
    return copies * np.random.default_rng(1).gamma(1 / sd**2, sd**2, WINDOW_COUNT)


def test_baselines_come_from_the_normal_cells_and_from_the_least_noisy_cells():
    parameters, labels = make_parameters([DIPLOID, TUMOUR]), [0] * 4 + [1] * 6
    data = make_data([DIPLOID] * 4 + [add_white_noise(TUMOUR, 0.4)] * 6)
    delta_states = np.array([make_profile((0, 10 + 90 * label, 1), base=0) for label in labels])
    model = fit_qc_model(data, parameters, make_posterior(parameters, labels), delta_states, CONSTRAINTS)
    assert model.normal_private_fraction == pytest.approx(0.05)
    assert abs(model.baseline_overdispersion) < 0.005


@pytest.mark.parametrize("sd", [0.05, 0.5])
def test_cell_with_only_poisson_noise_is_assigned_without_misfit(sd):
    qc = check_cell(TUMOUR, sd=sd)
    assert qc.status[0] == "assigned"
    assert qc.misfit[0] < sd / 2


@pytest.mark.parametrize(("baseline", "expected"), [(0, "noisy"), (0.25, "assigned")])
def test_overdispersed_cell_is_noisy_relative_to_the_cohort(baseline, expected):
    qc = check_cell(add_white_noise(TUMOUR, 0.5), private_fraction=0, baseline_overdispersion=baseline)
    assert qc.status[0] == expected


def test_cell_with_smooth_non_integer_bias_is_noisy():
    assert check_cell(TUMOUR * np.exp(0.7 * np.sin(np.arange(WINDOW_COUNT) / 1.5))).status[0] == "noisy"


def test_amplicons_cause_no_misfit():
    node_profile = make_profile((100, 110, MAX_COPY_NUMBER), base=TUMOUR)
    data, parameters = make_data([make_profile((100, 110, 30), base=TUMOUR)], 0.03), make_parameters([node_profile])
    qc = find_bad_cells(data, parameters, run_e_step(data, parameters), np.zeros(1), QC_MODEL)
    assert qc.misfit[0] < 0.05
    assert check_cell(make_profile((110, 111, 9), base=TUMOUR)).misfit[0] < 0.1


def test_cell_unrelated_to_its_node_is_an_outlier_with_its_own_profile_and_scale():
    qc = check_cell(UNRELATED)
    assert qc.status[0] == "outlier"
    np.testing.assert_array_equal(qc.outlier_profiles, [UNRELATED])
    assert qc.scale[0] == pytest.approx(UNRELATED.mean(), rel=0.02)


def test_cell_with_small_events_that_lacks_those_of_its_node_is_an_outlier():
    qc = check_cell(make_profile((100, 108, 3), (140, 148, 3)), make_profile((5, 15, 3), (45, 55, 3), (65, 75, 3)))
    assert qc.misfit[0] < 0.3
    assert qc.status[0] == "outlier"


def test_cell_with_the_events_of_its_node_is_assigned_however_many_private_events_it_has():
    qc = check_cell(make_profile((80, 100, 4), (100, 140, 1), (140, 160, 4), (160, 200, 1), base=TUMOUR))
    assert qc.misfit[0] > 0.3
    assert qc.status[0] == "assigned"


@pytest.mark.parametrize(("normal_private_fraction", "expected"), [(0, "noisy"), (0.1, "assigned")])
def test_normal_cell_with_many_apparent_events_is_noisy_unless_that_is_typical(normal_private_fraction, expected):
    copies = DIPLOID * (1 + 0.3 * np.sin(np.arange(WINDOW_COUNT) / 1.5))
    assert check_cell(copies, DIPLOID, 0.3, normal_private_fraction=normal_private_fraction).status[0] == expected


@pytest.mark.parametrize("is_ambient", [False, True])
def test_doublets_and_ambient_dna_get_the_status_doublet(is_ambient):
    mixture = (DIPLOID + TUMOUR) / 2
    sources, ambient = ([DIPLOID], [mixture]) if is_ambient else ([DIPLOID, TUMOUR], [])
    assert (
        check_cell(mixture, doublet_model=DoubletModel(np.float32(sources), np.float32(ambient))).status[0] == "doublet"
    )


@pytest.mark.parametrize(
    ("step", "status", "expected"), [(1, "assigned", True), (2, "assigned", False), (1, "noisy", False)]
)
def test_half_copy_private_events_show_a_private_wgd_in_an_assigned_cell(monkeypatch, step, status, expected):
    events = [(start, start + 20, 4 + step * (-1) ** (start // 20)) for start in range(80, 200, 20)]
    assert has_private_wgd(monkeypatch, make_profile(*events, base=2 * TUMOUR), status) == expected


@pytest.mark.parametrize(("node_scale", "expected"), [(4, 4), (2, 2), (3, 2)])
def test_cell_keeps_the_scale_of_its_node_unless_another_is_clearly_better(node_scale, expected):
    copies = make_profile((100, 110, 3), (120, 130, 1), (140, 150, 3), (160, 170, 1), base=TUMOUR)
    scale, wgd_probability = estimate_cell_scale(make_data([copies], 0.03), node_scale, CONSTRAINTS)
    assert scale == pytest.approx(expected, rel=0.03)
    assert (wgd_probability > 0.5) == (expected == 4)


def test_doubled_cell_is_explained_by_its_doubled_node_rather_than_by_the_germline():
    events = [(start, start + 20, 4 + (-1) ** (start // 20)) for start in range(80, 200, 20)]
    data, model = (
        make_data([make_profile(*events, base=2 * TUMOUR)], 0.04),
        make_parameters([DIPLOID]).integer_emission_model,
    )
    assert compute_outlier_log_odds(data, model, DIPLOID, 4, TUMOUR, 2) < 0


def test_bias_that_a_doubled_profile_fits_better_is_no_private_wgd(monkeypatch):
    assert not has_private_wgd(monkeypatch, TUMOUR * (1 + 0.25 * np.sin(np.arange(WINDOW_COUNT) / 6)))


def test_sampling_error_of_the_variance_does_not_make_shallow_cells_noisy():
    read_counts = np.random.default_rng(0).poisson(TUMOUR, (60, WINDOW_COUNT))
    data, parameters = make_data(read_counts, sd=0.5**0.5, seed=None), make_parameters([DIPLOID, TUMOUR])
    qc = find_bad_cells(data, parameters, make_posterior(parameters, [1] * 60), np.zeros(60), QC_MODEL)
    assert set(qc.status) == {"assigned"}


def test_doublet_is_not_refitted_as_an_outlier():
    doublet_model = DoubletModel(np.float32([DIPLOID, UNRELATED]), np.empty((0, WINDOW_COUNT)))
    qc = check_cell((DIPLOID + UNRELATED) / 2, doublet_model=doublet_model)
    assert (qc.status[0], qc.is_outlier[0], len(qc.outlier_profiles)) == ("doublet", False, 0)
