"""The saved figures have the expected text and pixels, and are reproducible."""

from xml.etree import ElementTree

import numpy as np
import pytest
from fit_factories import make_fit, make_three_clone_fit, make_uniform_bins, replace_columns, replace_run_metadata
from matplotlib.image import imread
from subclone_fits import GROUP_NAMES, SUBCLONE_FIT

from copymix_cli.workflows.report import write_report

MARKUP_NAMES = [r"$\frac{$", "_<b>&"]


def save_figure(fit, path, figure, **options):
    """Write `figure` of `fit`, and return `path`."""
    write_report({"fit": fit}, path, figure, **options)
    return path


def get_svg_texts(fit, directory, figure, **options):
    """Return the set of strings in the SVG file of `figure`."""
    svg = ElementTree.parse(save_figure(fit, directory / "figure.svg", figure, **options))
    return {element.text.strip() for element in svg.iterfind(".//{*}text")}


def test_names_are_not_parsed_as_markup_and_legend_lists_every_sample(tmp_path):
    samples = [*MARKUP_NAMES, *(f"sample {number}" for number in range(28))]
    fit = make_three_clone_fit(contigs=("1", "$x$", "X"), samples=samples)
    assert {*samples, "$x$", "C3 (6)", "noisy (2)"} <= get_svg_texts(fit, tmp_path, "heatmap")


def test_heatmap_areas_match_the_states(tmp_path):
    pixels = np.rint(255 * imread(save_figure(make_three_clone_fit(), tmp_path / "heatmap.png", "heatmap"))[..., :3])
    loss_area, gain_area = ((pixels == tuple(bytes.fromhex(color))).all(axis=2).sum() for color in ("9ECAE1", "FDCC8A"))
    assert loss_area / gain_area == pytest.approx((10 * 20) / (20 * 10), rel=0.05)  # cells times bins of each


@pytest.mark.parametrize(
    ("figure", "options", "expected_texts"),
    [
        ("alleles", {"region": "2"}, {"Position on chromosome 2 (Mb)", "50", "B only (LOH)", "Subclone"}),
        ("cell", {"cells": ("cell00009", "cell00014")}, {"400", "Haplotype B", "The clone's calls"}),
        ("tree", {"subclones": True}, {"inner (3 cells)", "y.2 (4 cells)  q"}),
        ("fractions", {}, {"p (n = 5)", "q (n = 9)", "100%", "56%", "44%"}),
    ],
)
def test_figures_label_subclones_and_haplotypes(tmp_path, figure, options, expected_texts):
    assert expected_texts <= get_svg_texts(SUBCLONE_FIT, tmp_path, figure, **options)


@pytest.mark.parametrize(
    ("figure", "label"), [("reads", "1 cell: measured copies"), ("profiles", "Minor allele"), ("tree", "C1 (1 cell)")]
)
def test_figures_support_one_cell_and_one_bin(tmp_path, figure, label):
    fit = make_fit(np.array([[2.0]]), make_uniform_bins({"1": 1}), [0], minor=np.array([[1.0]]))
    assert label in get_svg_texts(fit, tmp_path, figure)


def test_fractions_follow_the_metadata_order_from_left_to_right_and_mark_the_normal_clone(tmp_path):
    fit = replace_run_metadata(replace_columns(SUBCLONE_FIT, "clones", normal=[True, False]), sample_order=["q", "p"])
    svg = ElementTree.parse(save_figure(fit, tmp_path / "figure.svg", "fractions"))
    x_by_text = {element.text: element.get("x") for element in svg.iterfind(".//{*}text")}
    assert float(x_by_text["q (n = 9)"]) < float(x_by_text["p (n = 5)"])
    assert {"x (normal)", "y.2"} <= x_by_text.keys()


@pytest.mark.parametrize(
    ("stability", "expected_names"), [([1, 1, 0.5, 0.5], {"x", "x.1", "y.2"}), ([1, 0.5, 1, 1], set(GROUP_NAMES))]
)
def test_tree_omits_unstable_subclones_without_stable_descendants(tmp_path, stability, expected_names):
    texts = get_svg_texts(
        replace_columns(SUBCLONE_FIT, "subclones", stability=stability), tmp_path, "tree", subclones=True
    )
    assert {text.split()[0] for text in texts if "cells)" in text} == expected_names
    assert any("1 subclone with" in text for text in texts) == ("inner" not in expected_names)


def test_frequency_areas_match_the_fractions_of_cells(tmp_path):
    path = save_figure(make_three_clone_fit(contigs=("1", "2", "3")), tmp_path / "figure.png", "frequencies")
    pixels = np.rint(255 * imread(path)[..., :3])
    gain_area, loss_area = ((pixels == tuple(bytes.fromhex(color))).all(axis=2).sum() for color in ("E34A33", "3182BD"))
    assert loss_area / gain_area == pytest.approx((10 * 20 + 6 * 5) / (18 * 10), rel=0.05)  # cells times bins of each


def test_pdf_output_is_reproducible(tmp_path):
    first_pdf, second_pdf = (
        save_figure(make_three_clone_fit(), tmp_path / name, "tree").read_bytes() for name in ("one.pdf", "other.pdf")
    )
    assert first_pdf.startswith(b"%PDF") and b"CreationDate" not in first_pdf
    assert first_pdf == second_pdf
