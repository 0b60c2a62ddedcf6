"""Measure the clone tree's Robinson-Foulds distance to simulated trees with each type of evidence, and its CPU time."""

import tempfile
import time
from pathlib import Path

import dendropy
import numpy as np
import pandas as pd
import pyarrow as pa

from benchmarks.harness import COPYMIX, print_table, run_command
from copymix_cli.core.result import Fit
from copymix_cli.io.exports.tree import format_newick
from copymix_cli.io.fit_directory import read_fit
from copymix_cli.phylogeny.build import build_clone_tree
from copymix_cli.phylogeny.tree import ROOT_NAME
from copymix_cli.simulation import SimulationSettings, simulate_cohort
from copymix_cli.simulation.variants import draw_variants, get_somatic_carrier_mask

FIRST_SEED = 7000  # the method was developed on seeds under 100
SNV_COUNT = 300
EVIDENCE = {"Depth": (), "With alleles": ("alleles",), "With SNVs": ("snvs",), "With both": ("alleles", "snvs")}
COLUMN_NAMES = ["Clones", "Doubling", "Trees", *EVIDENCE, "Neighbour joining", "The same, with ploidy divided out"]


def get_clades(tree, true_names):
    """Return the non-trivial clades of a DendroPy `tree`, as sets of true names. `true_names` maps the leaf labels.

    If ROOT_NAME is a leaf, as in a neighbour-joining tree, each clade is the side of a split that excludes it.
    """
    all_clones = set(true_names.values())
    clades = set()
    for node in tree:
        leaf_labels = [leaf.taxon.label for leaf in node.leaf_iter()]
        clones = {true_names[label] for label in leaf_labels if label in true_names}
        clades.add(frozenset(all_clones - clones if ROOT_NAME in leaf_labels else clones))
    return {clade for clade in clades if 1 < len(clade) < len(all_clones)}


def parse_newick(text):
    return dendropy.Tree.get(data=text, schema="newick", rooting="force-rooted")


def build_neighbour_joining_tree(clone_names, profiles):
    """Return the tree of the Euclidean distances among `profiles` [clones, bins] and a diploid outgroup."""
    germline = np.where(profiles.any(axis=0), 2, 0)  # the simulated patient has no Y
    points = np.vstack([profiles, germline])[:, np.isfinite(profiles).all(axis=0)]
    distances = np.linalg.norm(points[:, None] - points, axis=2)
    labels = [*clone_names, ROOT_NAME]
    with tempfile.TemporaryFile("w+") as csv_file:
        pd.DataFrame(distances, labels, labels).to_csv(csv_file)
        csv_file.seek(0)
        return dendropy.PhylogeneticDistanceMatrix.from_csv(csv_file).nj_tree()


def compute_robinson_foulds_distances(true_newick, fits_with_names):
    """Return the distance to the true tree of each (fit, true names), and then of two neighbour-joining trees.

    Those use the first fit's profiles, as called and with ploidy divided out. Unresolved clades count against
    copymix, because the true tree is binary.
    """
    trees_with_names = [(parse_newick(format_newick(build_clone_tree(fit))), names) for fit, names in fits_with_names]
    depth_fit, depth_names = fits_with_names[0]
    states = depth_fit.profile_matrix()
    for profiles in (states, 2 * states / np.nanmean(states, axis=1, keepdims=True)):
        trees_with_names.append((build_neighbour_joining_tree(depth_fit.clones["clone"], profiles), depth_names))
    true_tree = parse_newick(true_newick)
    return [
        len(get_clades(true_tree, {name: name for name in names.values()}) ^ get_clades(tree, names))
        for tree, names in trees_with_names
    ]


def build_true_fit(simulation, evidence_types=()):
    """Return a `Fit` that has only the tables that the tree reads, filled with the simulation's ground truth."""
    clones, bins = simulation.clones, simulation.genome.bins
    names, profiles = clones.names[:-1], {"state": clones.states[:-1].ravel()}
    if "alleles" in evidence_types:
        profiles["a"] = clones.haplotypes[:-1, 0].ravel()
    tables = {
        "bins": {"chr": bins.contig, "start": bins.start, "end": bins.end},
        "clones": {"clone": names} | dict.fromkeys(["normal", "cells", "ploidy", "stability"], np.zeros(len(names))),
        "profiles": profiles,
    }
    if "snvs" in evidence_types:
        variants = draw_variants(simulation)
        tables["mutations"] = {
            "clone": np.repeat(names, len(variants.sites)),
            "chr": np.tile(variants.sites.contig, len(names)),
            "pos": np.tile(variants.sites.position, len(names)),
            "probability": get_somatic_carrier_mask(simulation, variants)[:-1].ravel().astype(float),
        }
    arrow_tables = {name: pa.table(columns) for name, columns in tables.items()}
    empty_matrix = np.empty((0, len(bins)))
    return Fit(arrow_tables, {"settings": {}}, empty_matrix, empty_matrix)


def score_true_profiles(clone_count, doubling, seed):
    """Return the Robinson-Foulds distances of the trees built from one simulation's true profiles."""
    simulation = simulate_cohort(
        SimulationSettings(
            cells=clone_count, bins=1000, clones=clone_count, doubling=doubling, snvs=SNV_COUNT, seed=seed
        )
    )
    true_names = {name: name for name in simulation.clones.names[:-1].tolist()}
    fits_with_names = [(build_true_fit(simulation, evidence_types), true_names) for evidence_types in EVIDENCE.values()]
    return compute_robinson_foulds_distances(simulation.clones.newick, fits_with_names)


def score_fitted_reads(clone_count, doubling, seed):
    """Return the Robinson-Foulds distances of the trees built from fits of one simulation's reads.

    Each true clone is matched with the fitted clone that has the largest number of its cells.
    """
    with tempfile.TemporaryDirectory() as directory:
        cohort_directory, snv_path = Path(directory, "cohort"), Path(directory, "snv.parquet")
        simulate_options = [
            *("--cells", 30 * clone_count, "--clones", clone_count, "--doubling", doubling),
            *("--reads-per-cell", 50_000, "--alleles", "--snvs", SNV_COUNT, "--seed", seed, "--format", "parquet"),
        ]
        run_command(COPYMIX, "simulate", *simulate_options, "-o", cohort_directory)
        run_command(COPYMIX, "snv-likelihood", "--counts", cohort_directory / "snv_counts.parquet", "-o", snv_path)
        evidence_options = {"alleles": ["--alleles", cohort_directory / "alleles.parquet"], "snvs": ["--snv", snv_path]}
        true_labels = pd.read_csv(cohort_directory / "labels.tsv", sep="\t")
        fits_with_names = []
        for index, evidence_types in enumerate(EVIDENCE.values()):
            options = [argument for evidence_type in evidence_types for argument in evidence_options[evidence_type]]
            fit_directory = Path(directory, f"fit{index}")
            run_command(COPYMIX, "fit", cohort_directory / "reads.parquet", *options, "-o", fit_directory)
            fit = read_fit(fit_directory)
            cells = true_labels.merge(fit.cells, on="cell_id", suffixes=("_true", ""))
            fitted_by_true = pd.crosstab(cells["clone"], cells["clone_true"]).idxmax()
            fits_with_names.append((fit, {fitted_name: true_name for true_name, fitted_name in fitted_by_true.items()}))
        return compute_robinson_foulds_distances((cohort_directory / "tree.nwk").read_text(), fits_with_names)


def average_over_seeds(score_simulation, clone_count, doubling, seed_count):
    """Return the table row with the mean distances of `score_simulation` over `seed_count` seeds."""
    distances = np.array([score_simulation(clone_count, doubling, FIRST_SEED + i) for i in range(seed_count)])
    return [clone_count, doubling, seed_count, *distances.mean(axis=0)]


def time_tree_building(clone_count, doubling):
    """Return the table row with the CPU seconds of `build_clone_tree` for each type of evidence."""
    settings = SimulationSettings(
        cells=clone_count,
        clones=clone_count,
        bins=3000,
        difference=0.04,
        snvs=10 * SNV_COUNT,
        doubling=doubling,
        seed=FIRST_SEED,
    )
    simulation, cpu_seconds = simulate_cohort(settings), []
    for evidence_types in EVIDENCE.values():
        fit = build_true_fit(simulation, evidence_types)
        start_time = time.process_time()
        build_clone_tree(fit)
        cpu_seconds.append(time.process_time() - start_time)
    return [clone_count, doubling, *cpu_seconds]


def main():
    rows = [
        average_over_seeds(score_true_profiles, clone_count, doubling, seed_count=25)
        for clone_count in (6, 12)
        for doubling in ("none", "trunk", "subclone")
    ]
    print_table("Clone tree from the true profiles: mean Robinson-Foulds distance", COLUMN_NAMES, rows)
    rows = [
        time_tree_building(clone_count, doubling)
        for clone_count in (25, 50, 100, 200)
        for doubling in ("none", "trunk")
    ]
    print_table("Clone tree on 3,000 bins: CPU seconds", ["Clones", "Doubling", *EVIDENCE], rows)
    rows = [average_over_seeds(score_fitted_reads, 8, doubling, seed_count=8) for doubling in ("none", "subclone")]
    print_table("Clone tree from fitted reads: mean Robinson-Foulds distance", COLUMN_NAMES, rows)


if __name__ == "__main__":
    main()
