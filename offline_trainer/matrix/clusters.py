"""Average-linkage clustering by Euclidean distance, for one axis of a matrix."""

from dataclasses import dataclass

import numpy as np
from scipy.cluster.hierarchy import fcluster, leaves_list, linkage
from scipy.spatial.distance import pdist
from sklearn.metrics import pairwise_distances_argmin

MOST_LEAVES = 6000  # the distances between n leaves take 4 * n**2 bytes


@dataclass(frozen=True)
class Clustering:
    links: np.ndarray  # scipy's linkage matrix
    places: np.ndarray  # where each of the tree's leaves is drawn, in tiles
    order: np.ndarray  # the signatures, in the order drawn
    clusters: np.ndarray  # the cluster of each of `order`, numbered from 1 as they are drawn


def cluster(signatures: np.ndarray, count: int | None) -> Clustering:
    """Past MOST_LEAVES, the tree joins a sample, and each signature goes with its nearest leaf."""
    leaves, leaf_of = signatures, np.arange(len(signatures))
    if len(signatures) > MOST_LEAVES:
        sample = np.random.default_rng(0).choice(len(signatures), MOST_LEAVES, replace=False)
        leaves = signatures[sample]
        leaf_of = pairwise_distances_argmin(signatures, leaves)
        leaf_of[sample] = np.arange(MOST_LEAVES)
    links = linkage(pdist(leaves, "euclidean"), "average")
    rank = np.argsort(leaves_list(links))
    order = np.argsort(rank[leaf_of], kind="stable")
    places = np.bincount(leaf_of[order], np.arange(len(order)) + 0.5) / np.bincount(leaf_of)
    count = count or min(round(len(signatures) ** 0.5), 16)
    labels = fcluster(links, count, "maxclust")[leaf_of[order]]
    return Clustering(links, places, order, np.cumsum(np.diff(labels, prepend=0) != 0))
