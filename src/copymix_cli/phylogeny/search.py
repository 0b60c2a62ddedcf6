"""Hill climbing over WGD placements and subtree prune-and-regraft (SPR) moves.

Axes: K clones, C characters, B branches.
"""

from collections.abc import Iterator

import numpy as np

from copymix_cli.core.data import FloatArray, IntArray
from copymix_cli.phylogeny.parsimony import SCORE_DECIMALS, CharacterMatrix, Clade, get_sibling

MAX_SPR_MOVES_PER_ITERATION = 600  # scored exactly: every move for a dozen clones, and the most promising for more
MIN_REGRAFT_TARGET_COUNT = 3  # per clade, however large the tree


def find_parsimony_tree(characters: CharacterMatrix, max_wgd_counts: IntArray) -> Clade:
    """Return a tree with a locally minimal score, in which each clone has at most its `max_wgd_counts` [K] WGDs."""
    candidate_leaves = [
        [characters.create_leaf(clone_index, wgd_count) for wgd_count in range(max_wgd_count + 1)]
        for clone_index, max_wgd_count in enumerate(max_wgd_counts)
    ]
    best_leaves = [min(candidates, key=characters.compute_score) for candidates in candidate_leaves]
    # A WGD that raises the score of one clone may lower that of a clade, so a second start has one wherever allowed.
    doubled_leaves = [
        candidates[: max(leaf.wgd_count, 1) + 1][-1]
        for candidates, leaf in zip(candidate_leaves, best_leaves, strict=True)
    ]
    leaf_sets = [best_leaves] if best_leaves == doubled_leaves else [best_leaves, doubled_leaves]
    initial_trees = [
        _optimize_wgds(characters, _build_agglomerative_tree(characters, leaves), max_wgd_counts)
        for leaves in leaf_sets
    ]
    tree = min(initial_trees, key=characters.compute_score)
    while (improved_tree := _apply_spr_moves(characters, tree)) is not tree:
        tree = _optimize_wgds(characters, improved_tree, max_wgd_counts)
    return tree


def iter_wgd_moves(characters: CharacterMatrix, clade: Clade, max_wgd_counts: IntArray) -> Iterator[Clade]:
    """Yield `clade` with one WGD fewer, with one more, and with `has_independent_wgd` toggled, where each is valid."""
    leaves = clade.get_leaves()
    if all(leaf.wgd_count for leaf in leaves):
        yield characters.rebuild_clade(clade, -1)
    if all(leaf.wgd_count < max_wgd_counts[leaf.clone_index] for leaf in leaves):
        yield characters.rebuild_clade(clade, 1)
    if clade.children and (clade.has_independent_wgd or clade.wgd_count):
        yield characters.join_clades(clade.children[0], clade.children[1], not clade.has_independent_wgd)


def _get_pre_wgd_bounds(characters: CharacterMatrix, clade: Clade) -> FloatArray:
    """Return the [2, C] bounds of the clade's Farris interval with its WGDs divided out, so that clades compare."""
    return np.array(clade.farris_interval[:2]) / characters.wgd_multiplier**clade.wgd_count


def _build_agglomerative_tree(characters: CharacterMatrix, leaves: list[Clade]) -> Clade:
    """Return the tree made by repeatedly joining the two clades that share the most change from the root."""

    def compute_change_from_root(clade: Clade) -> FloatArray:
        """Return [2 C] the minimum increase of each character, and then its minimum decrease."""
        low, high = _get_pre_wgd_bounds(characters, clade) - characters.root_states
        return np.maximum([low, -high], 0).ravel()

    def compute_shared_change(row: int) -> FloatArray:
        """Return [K] the weighted change that each clade shares with the clade in `row`."""
        columns = np.flatnonzero(changes[row])
        return np.minimum(changes[:, columns], changes[row, columns]) @ weight[columns]

    clades = list(leaves)
    changes, weight = np.array(list(map(compute_change_from_root, leaves))), np.tile(characters.weight, 2)
    similarity = np.array(list(map(compute_shared_change, range(len(clades)))))
    is_joinable = ~np.eye(len(clades), dtype=bool)
    while is_joinable.any():
        best_pair = int(np.where(is_joinable, similarity.round(SCORE_DECIMALS), -1).argmax())
        kept_row, removed_row = sorted(divmod(best_pair, len(clades)))
        clades[kept_row] = characters.join_clades(clades[kept_row], clades[removed_row])
        changes[kept_row] = compute_change_from_root(clades[kept_row])
        similarity[kept_row] = similarity[:, kept_row] = compute_shared_change(kept_row)
        is_joinable[removed_row] = is_joinable[:, removed_row] = False
    return clades[0]


def _optimize_wgds(characters: CharacterMatrix, tree: Clade, max_wgd_counts: IntArray) -> Clade:
    """Return `tree` after one preorder pass that applies the best improving WGD move to each clade."""
    for leaf_bitmask in [clade.leaf_bitmask for clade in tree.iter_preorder()]:
        path = tree.find_path_to_mrca(leaf_bitmask)
        replacements = iter_wgd_moves(characters, path[-1], max_wgd_counts)
        candidates = [characters.replace_subtree(path, replacement) for replacement in replacements]
        tree = min([tree, *candidates], key=characters.compute_score)
    return tree


def _apply_spr_moves(characters: CharacterMatrix, tree: Clade) -> Clade:
    """Regraft each clade in turn at its best target. Return the same `tree` object if no move lowers the score."""
    best_score = characters.compute_score(tree)
    for leaf_bitmask, target_bitmasks in _propose_regraft_targets(characters, tree):
        path = tree.find_path_to_mrca(leaf_bitmask)
        if path[-1].leaf_bitmask != leaf_bitmask:  # an earlier move split the clade
            continue
        subtree, parent = path[-1], path[-2]
        pruned_tree = characters.replace_subtree(path[:-1], get_sibling(parent, subtree))
        for target_bitmask in target_bitmasks:
            target_path = pruned_tree.find_path_to_mrca(target_bitmask)
            target = target_path[-1]
            # Two clades that each have a WGD may become siblings without sharing it.
            are_both_doubled = subtree.wgd_count > parent.wgd_count and target.wgd_count
            for has_independent_wgd in (False, True) if are_both_doubled else (False,):
                new_parent = characters.join_clades(target, subtree, has_independent_wgd)
                candidate = characters.replace_subtree(target_path, new_parent)
                if (score := characters.compute_score(candidate)) < best_score:
                    tree, best_score = candidate, score
    return tree


def _propose_regraft_targets(characters: CharacterMatrix, tree: Clade) -> list[tuple[int, list[int]]]:
    """Return each non-root clade's leaf bitmask, with those of the clades whose branches are nearest to it.

    The distance to a branch is the weighted L1 distance to the range of values between its two ends.
    """
    clades = list(tree.iter_preorder())
    parents = {child: clade for clade in clades for child in clade.children}
    bounds = {clade: _get_pre_wgd_bounds(characters, clade) for clade in clades}
    end_bounds = np.array([(bounds[clade], bounds[parents.get(clade, clade)]) for clade in clades])  # [B, 2, 2, C]
    branch_low, branch_high = end_bounds[:, :, 0].min(axis=1), end_bounds[:, :, 1].max(axis=1)
    target_count = max(MIN_REGRAFT_TARGET_COUNT, MAX_SPR_MOVES_PER_ITERATION // len(clades))
    weight = characters.weight.astype(np.float32)
    proposals = []
    for subtree, parent in parents.items():
        low, high = bounds[subtree]
        distance = np.maximum(np.maximum(branch_low - high, low - branch_high), 0) @ weight
        nearest_first = (clades[b].leaf_bitmask & ~subtree.leaf_bitmask for b in np.argsort(distance, kind="stable"))
        sibling_bitmask = parent.leaf_bitmask ^ subtree.leaf_bitmask
        targets = [bitmask for bitmask in dict.fromkeys(nearest_first) if bitmask not in (0, sibling_bitmask)]
        proposals.append((subtree.leaf_bitmask, targets[:target_count]))
    return proposals
