"""Finding an INT8 recipe that keeps the verdicts: the plainest first, with the fewest float layers."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np
from onnx import NodeProto

from pvedge.backends.registry import Int8Recipe
from pvedge.deploy.cases import Cases, spread
from pvedge.deploy.quantisation.activations import Extremes, Ranges, clipped_ranges, felt_ranges
from pvedge.deploy.quantisation.bias_correction import Centring
from pvedge.deploy.quantisation.equalisation import equalised
from pvedge.deploy.quantisation.int8 import quantised
from pvedge.deploy.quantisation.proxy_validation import GOOD_ENOUGH, Rehearsal
from pvedge.deploy.quantisation.trunk import LAYERS, Trunk

_BLOCKS = 10
_MOST_FLOAT_SHARE = 0.7
_MOST_FOR_RANGES = 64
_MOST_FOR_HISTOGRAMS = 16


@dataclass(frozen=True, eq=False)
class Recipe:
    """One way to quantise a graph."""

    trunk: Trunk
    ranges: Ranges
    method: str
    in_float: frozenset[str] = frozenset()
    """Nodes, by name."""

    @property
    def nodes(self) -> list[NodeProto]:
        """Those that are quantised."""
        return [node for node in self.trunk.nodes if node.name not in self.in_float]

    def __str__(self) -> str:
        done, every = (
            sum(node.op_type in LAYERS for node in each) for each in (self.nodes, self.trunk.nodes)
        )
        return f"{done} of {every} inner layers in INT8, {self.method}"


@dataclass(frozen=True, eq=False)
class Attempt:
    """A recipe's graph, and the drift that it is expected to have at the threshold."""

    recipe: Recipe
    graph: bytes
    error: float


class Search:
    """Sees only the calibration side. `say` gets a line for each recipe that is tried."""

    def __init__(
        self,
        graph: bytes,
        cases: Cases,
        target: Int8Recipe,
        threads: int | None,
        say: Callable[[str], object],
    ) -> None:
        self.cases, self.target, self.rehearsal = cases, target, Rehearsal(cases, threads)
        self._trunk, self._threads, self._say = Trunk.of(graph), threads, say
        # Some tablets are left out of the ranges, so that the rehearsal sees what clipping does to new ones.
        self._fitted = cases.of(spread(cases.items, min(_MOST_FOR_RANGES, 1 + 3 * len(cases) // 4)))
        self.centring = Centring(self._trunk, self.rehearsal.near.crops(), threads)

    def run(self) -> Attempt:
        """The first recipe that is good enough; failing that, the closest."""
        best = None
        for best in self._improvements():
            if best.error <= GOOD_ENOUGH and self.rehearsal.keeps_verdicts(best.graph):
                break
        assert best is not None
        return best

    def attempt(self, recipe: Recipe) -> Attempt:
        model = quantised(recipe.trunk, recipe.ranges, recipe.nodes, self.target)
        self.centring.apply(model)
        graph = model.SerializeToString()
        return Attempt(recipe, graph, self.rehearsal.error(graph))

    def _improvements(self) -> Iterator[Attempt]:
        """The best so far, after each round."""
        extremes = Extremes.measure(self._trunk, self._fitted.crops(), self._threads)
        best = self._best(
            None, Recipe(self._trunk, felt_ranges(self._trunk, extremes.ranges()), "min-max ranges")
        )
        yield best
        if even := equalised(self._trunk, extremes.peaks()):
            ranges = Extremes.measure(even, self._fitted.crops(), self._threads).ranges()
            best = self._best(
                best, Recipe(even, felt_ranges(even, ranges), "equalised channels, min-max ranges")
            )
            yield best
        for recipe in self._clipped(best.recipe):
            best = self._best(best, recipe)
        yield best
        for recipe in self._partly_float(best):
            best = self._best(best, recipe)
            yield best

    def _best(self, best: Attempt | None, recipe: Recipe) -> Attempt:
        tried = self.attempt(recipe)
        self._say(f"Tried {recipe}: scores drift by about {tried.error:.3f}.")
        return best if best and best.error <= tried.error else tried

    def _clipped(self, recipe: Recipe) -> Iterator[Recipe]:
        crops = self.cases.of(spread(self._fitted.items, _MOST_FOR_HISTOGRAMS)).crops()
        for method, ranges in clipped_ranges(recipe.trunk, recipe.ranges, crops, self._threads).items():
            yield replace(recipe, ranges=ranges, method=recipe.method.replace("min-max", method))

    def _partly_float(self, whole: Attempt) -> Iterator[Recipe]:
        """With ever more blocks in float, the worst first: by the error that each gives alone in INT8."""
        recipe, blocks = whole.recipe, _blocks(whole.recipe.trunk)
        every = frozenset().union(*blocks)
        self._say("Measuring which layers are sensitive.")
        harm = {block: self.attempt(replace(recipe, in_float=every - block)).error for block in blocks}
        worst_first = sorted(blocks, key=harm.__getitem__, reverse=True)
        for count in range(1, int(_MOST_FLOAT_SHARE * len(blocks)) + 1):
            yield replace(recipe, in_float=frozenset().union(*worst_first[:count]))


def _blocks(trunk: Trunk) -> list[frozenset[str]]:
    """Runs of nodes that each start at a layer. Scattered float layers would spend their time converting."""
    layers = [place for place, node in enumerate(trunk.nodes) if node.op_type in LAYERS]
    starts = [int(part[0]) for part in np.array_split(layers, min(_BLOCKS, len(layers)))]
    ends = [*starts[1:], len(trunk.nodes)]
    return [
        frozenset(node.name for node in trunk.nodes[start:end])
        for start, end in zip(starts, ends, strict=True)
    ]
