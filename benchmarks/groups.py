"""Compare true and reported groups of cells, which may be nested. A group is a boolean mask over the cells."""

import numpy as np

MIN_MATCH_F1 = 0.6  # with some true group; a reported group below it is a false positive


def get_reported_groups(fit):
    """Return the mask of every clone and subclone of `fit`, including the cells of its descendants."""
    groups = {name: (fit.cells.subclone == name).to_numpy(copy=True) for name in fit.subclones.subclone}
    for name, parent in fit.subclones[["subclone", "parent"]].to_numpy()[::-1]:  # parents are listed first
        if parent in groups:
            groups[parent] |= groups[name]
    return list(groups.values())


def get_label_groups(labels):
    """Return the mask of each distinct label, in sorted order."""
    return [np.asarray(labels) == label for label in np.unique(labels)]


def compute_best_f1(group, candidates):
    """Return the highest F1 score between `group` and any of the groups `candidates`."""
    return float(max(2 * (group & candidate).sum() / (group.sum() + candidate.sum()) for candidate in candidates))


def count_false_groups(reported_groups, true_groups):
    """Return the number of `reported_groups` that match none of `true_groups`."""
    return sum(compute_best_f1(group, true_groups) < MIN_MATCH_F1 for group in reported_groups)
