"""Graphs, as lists of the pairs of nodes that are linked."""

import numpy as np

from simloupe.scenes.oracle import Cells


def components(count: int, ones: Cells, others: Cells) -> Cells:
    """Numbers the connected parts of a graph, in the order of their first members."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    links = coo_array((np.ones(len(ones), bool), (ones, others)), shape=(count, count))
    return np.asarray(connected_components(links, directed=False)[1], np.int64)
