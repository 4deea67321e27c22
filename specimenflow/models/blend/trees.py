"""Sums of decision trees, and their stored form."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    from specimenflow.models.graph import Graph


def forest_to_graph(graph: "Graph", x: str, trees: Sequence[Any]) -> str:
    """Add the mean of scikit-learn trees, each with at least one split."""
    from onnx.numpy_helper import from_array

    roots, parts, splits, leaves = [], [], 0, 0
    for tree in (each.tree_ for each in trees):
        is_leaf = tree.children_left < 0
        place = np.where(is_leaf, leaves + np.cumsum(is_leaf), splits + np.cumsum(~is_leaf)) - 1
        left, right = tree.children_left[~is_leaf], tree.children_right[~is_leaf]
        roots.append(splits)
        parts.append(
            (
                tree.feature[~is_leaf],
                tree.threshold[~is_leaf],
                place[left],
                is_leaf[left],
                place[right],
                is_leaf[right],
                tree.value[is_leaf, 0, 0],
            )
        )
        splits, leaves = splits + len(left), leaves + int(is_leaf.sum())
    feature, threshold, left, left_leaf, right, right_leaf, value = map(
        np.concatenate, zip(*parts, strict=True)
    )
    # scikit-learn compares inputs after rounding them to single precision.
    rounded = graph.op("CastLike", graph.op("CastLike", x, np.float32(0)), 0.0)
    total = graph.op(
        "TreeEnsemble",
        rounded,
        domain="ai.onnx.ml",
        n_targets=1,
        tree_roots=roots,
        nodes_featureids=feature.tolist(),
        nodes_splits=from_array(threshold),
        nodes_modes=from_array(np.zeros(splits, dtype=np.uint8)),
        nodes_truenodeids=left.tolist(),
        nodes_trueleafs=left_leaf.astype(int).tolist(),
        nodes_falsenodeids=right.tolist(),
        nodes_falseleafs=right_leaf.astype(int).tolist(),
        leaf_targetids=[0] * leaves,
        leaf_weights=from_array(value / len(trees)),
    )
    return graph.op("Squeeze", total, [1])
