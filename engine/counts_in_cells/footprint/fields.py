"""A survey's fields: the parts of the sky that may each have a selection of their own."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from engine.counts_in_cells.catalogue.galaxies import Galaxies
from engine.counts_in_cells.directions import nearest, tree_of
from engine.counts_in_cells.footprint.masks import rectangles_mask

_MOST_FIELDS = 16
_ANCHORS = 20_000  # points that are enough to outline a survey
_LEAST_ANCHORS = 100  # in a field
_LINKED = 30  # anchors expected within the angle that joins them
_LEAST_GAP = np.radians(1)
_NEIGHBOURS = 256  # randoms that give the depth in one direction
_DEPTH_STEP = 0.1  # of the spread in redshift; a shift by so much tilts n(z) by 10% rms


@dataclass(frozen=True)
class Fields:
    """The directions (A, 3) of some of a survey's galaxies, and their fields (A,) from 0."""

    anchors: np.ndarray
    labels: np.ndarray

    @staticmethod
    def of(anchors: np.ndarray, labels: np.ndarray) -> "Fields":
        """From any labels. A field that is too small to judge joins its neighbours."""
        names, sizes = np.unique(labels, return_counts=True)
        large = np.clip(np.sum(sizes >= _LEAST_ANCHORS), 1, _MOST_FIELDS)
        kept = np.isin(labels, names[np.argsort(-sizes)[:large]])
        return Fields(anchors[kept], np.unique(labels[kept], return_inverse=True)[1])

    def __len__(self) -> int:
        return int(self.labels.max()) + 1

    def at(self, points: np.ndarray) -> np.ndarray:
        """The field (N,) in the direction of each point (N, 3): that of the nearest anchor."""
        if len(self) == 1:
            return np.zeros(len(points), int)
        directions = points / np.maximum(np.linalg.norm(points, axis=1, keepdims=True), 1e-30)
        # No search is needed where a point is within the bounding circle of just one field.
        within = np.empty((len(self), len(points)), bool)
        for field in range(len(self)):
            members = self.anchors[self.labels == field]
            middle = members.mean(axis=0)
            within[field] = directions @ middle >= (members @ middle).min()
        found, unsure = within.argmax(axis=0), within.sum(axis=0) != 1
        found[unsure] = self.labels[nearest(self.anchors, directions[unsure])[1]]
        return found


def anchor_rows(count: int) -> np.ndarray:
    """Which of so many points are enough to outline them."""
    return np.random.default_rng(0).choice(count, min(count, _ANCHORS), replace=False)


def _components(pairs: np.ndarray, size: int) -> np.ndarray:
    """The group of each of `size` things, of which the `pairs` (P, 2) belong together."""
    from scipy.sparse import coo_array, csgraph

    links = coo_array((np.ones(len(pairs)), pairs.T), shape=(size, size))
    return csgraph.connected_components(links, directed=False)[1]


def unmingled(directions: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """The labels (N,) of some directions from 0, with those that share the sky made one."""
    names, labels = np.unique(labels, return_inverse=True)
    rows = anchor_rows(len(labels))
    own = labels[rows]
    beside = own[nearest(directions[rows], directions[rows], 2)[1][:, 1]]
    pairs, meetings = np.unique(np.c_[own, beside], axis=0, return_counts=True)
    # Among L labels that share the sky evenly, a point's neighbour has each with the chance 1/L.
    mingled = meetings > 0.5 * np.bincount(own)[pairs[:, 0]] / min(len(names), 50)
    return _components(pairs[mingled], len(names))[labels]


def _islands(anchors: np.ndarray) -> np.ndarray:
    """Labels (A,) of the patches of sky that wide gaps keep apart."""
    gap = max(np.median(nearest(anchors, anchors[:300], _LINKED + 1)[0][:, -1]), _LEAST_GAP)
    # One anchor in each small cube is enough, and keeps the pairs few.
    cubes = np.floor(anchors / gap * 4) @ [1e6, 1e3, 1]
    _, firsts, cube = np.unique(cubes, return_index=True, return_inverse=True)
    pairs = tree_of(anchors[firsts]).query_pairs(gap, output_type="ndarray")
    return _components(pairs, len(firsts))[cube]


def _depths(fields: Fields, randoms: Galaxies) -> np.ndarray:
    """Classes (A,) of the anchors by the mean redshift of the randoms around them.

    There is only one unless that varies within the fields, by more than the randoms' noise.
    """
    tree = tree_of(randoms.directions)
    scaled = randoms.redshift / randoms.redshift.std()
    weights = np.ones(len(randoms)) if randoms.weights is None else randoms.weights + 1e-30

    def halves(count: int | None) -> np.ndarray:
        """Two independent means (count, 2) at the first anchors, less their fields' own."""
        near = tree.query(fields.anchors[:count], _NEIGHBOURS)[1].reshape(-1, _NEIGHBOURS // 2, 2)
        means, labels = np.average(scaled[near], 1, weights[near]), fields.labels[:count]
        totals = np.bincount(labels, means.mean(axis=1))
        return means - (totals[labels] / np.bincount(labels)[labels])[:, None]

    if halves(500).prod(axis=1).mean() < _DEPTH_STEP**2:
        return np.zeros(len(fields.anchors), int)
    depths = halves(None).mean(axis=1)
    low, high = np.quantile(depths, [0.05, 0.95])
    classes = int(np.clip((high - low) / _DEPTH_STEP / 2, 2, max(_MOST_FIELDS // len(fields), 2)))
    return np.digitize(depths, np.linspace(low, high, classes + 1)[1:-1])


def find_fields(
    galaxies: Galaxies, rectangles: Sequence[Sequence[float]], randoms: Galaxies | None = None
) -> Fields:
    """Galaxies are in separate fields if their own `fields` or their rectangles differ, if a wide
    gap parts them, or if the `randoms` around them, which have redshifts, differ in n(z)."""
    some = galaxies[anchor_rows(len(galaxies))]
    keys = [] if some.fields is None else [unmingled(some.directions, some.fields)]
    if rectangles[1:]:
        inside = [rectangles_mask([each])(some.directions) for each in rectangles]
        keys.append(np.argmax([np.full(len(some), 0.5), *inside], axis=0))
    fields = _divided(some.directions, [*keys, _islands(some.directions)])
    if randoms is None or len(randoms) < _NEIGHBOURS:
        return fields
    return _divided(fields.anchors, [fields.labels, _depths(fields, randoms)])


def _divided(anchors: np.ndarray, keys: Sequence[np.ndarray]) -> Fields:
    """A field for each combination of some labels (A,)."""
    return Fields.of(anchors, np.ravel_multi_index(keys, [each.max() + 1 for each in keys]))
