"""A greedy search for an INT8 recipe that keeps the verdicts.

Each step builds on the best recipe so far, and the search stops once proxy validation is satisfied:

1. Min-max ranges, with the whole trunk in INT8.
2. Cross-layer equalisation.
3. Percentile and least-squares clipping of the ranges.
4. Mixed precision: blocks of layers return to float, the most sensitive first.

Every recipe gets bias correction before it is scored.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np
from onnx import NodeProto

from pvedge._internal.spacing import evenly
from pvedge.backends.registry import Int8Recipe
from pvedge.deploy.quantisation.activations import ChannelRanges, Ranges, clipped_ranges, effective_ranges
from pvedge.deploy.quantisation.bias_correction import BiasCorrection
from pvedge.deploy.quantisation.equalisation import equalise_across_layers
from pvedge.deploy.quantisation.int8 import quantised
from pvedge.deploy.quantisation.proxy_validation import TARGET_DRIFT, ProxyValidator
from pvedge.deploy.quantisation.trunk import LAYERS, Trunk
from pvedge.deploy.tablets import TabletSet

_BLOCKS = 10
_MAX_FLOAT_SHARE = 0.7
_MAX_CROPS_FOR_RANGES = 64
_MAX_CROPS_FOR_HISTOGRAMS = 16


@dataclass(frozen=True, eq=False)
class Recipe:
    """One way to quantise a graph."""

    trunk: Trunk
    ranges: Ranges
    method: str
    in_float: frozenset[str] = frozenset()
    """The names of the nodes that stay in float."""

    @property
    def nodes(self) -> list[NodeProto]:
        """The nodes to quantise."""
        return [node for node in self.trunk.nodes if node.name not in self.in_float]

    def __str__(self) -> str:
        done, every = (
            sum(node.op_type in LAYERS for node in each) for each in (self.nodes, self.trunk.nodes)
        )
        return f"{done} of {every} inner layers in INT8, {self.method}"


@dataclass(frozen=True, eq=False)
class ScoredRecipe:
    """A recipe's graph, and the drift that it is expected to have at the threshold."""

    recipe: Recipe
    graph: bytes
    error: float


class RecipeSearch:
    """Searches on the calibration `tablets` only. `log` gets a line for each recipe that is tried."""

    def __init__(
        self,
        graph: bytes,
        tablets: TabletSet,
        target: Int8Recipe,
        threads: int | None,
        log: Callable[[str], object],
    ) -> None:
        self.tablets, self.target, self.validator = tablets, target, ProxyValidator(tablets, threads)
        self._trunk, self._threads, self._log = Trunk.of(graph), threads, log
        # Some tablets do not set the ranges, so that validation sees the effect of clipping on new ones.
        self._range_tablets = tablets.with_items(
            evenly(tablets.items, min(_MAX_CROPS_FOR_RANGES, 1 + 3 * len(tablets) // 4))
        )
        self.bias_correction = BiasCorrection(self._trunk, self.validator.near_threshold.crops(), threads)

    def run(self) -> ScoredRecipe:
        """The first recipe that meets `TARGET_DRIFT` and keeps the verdicts, or else the best one."""
        best = None
        for best in self._improvements():
            if best.error <= TARGET_DRIFT and self.validator.keeps_verdicts(best.graph):
                break
        assert best is not None
        return best

    def evaluate(self, recipe: Recipe) -> ScoredRecipe:
        """Quantise by `recipe`, correct the bias, and estimate the drift."""
        model = quantised(recipe.trunk, recipe.ranges, recipe.nodes, self.target)
        self.bias_correction.apply(model)
        graph = model.SerializeToString()
        return ScoredRecipe(recipe, graph, self.validator.error(graph))

    def _improvements(self) -> Iterator[ScoredRecipe]:
        """Yield the best recipe so far after each step."""
        channel_ranges = ChannelRanges.measure(self._trunk, self._range_tablets.crops(), self._threads)
        best = self._best(
            None,
            Recipe(self._trunk, effective_ranges(self._trunk, channel_ranges.ranges()), "min-max ranges"),
        )
        yield best
        if equalised := equalise_across_layers(self._trunk, channel_ranges.peaks()):
            ranges = ChannelRanges.measure(equalised, self._range_tablets.crops(), self._threads).ranges()
            best = self._best(
                best,
                Recipe(equalised, effective_ranges(equalised, ranges), "equalised channels, min-max ranges"),
            )
            yield best
        for recipe in self._clipped(best.recipe):
            best = self._best(best, recipe)
        yield best
        for recipe in self._partly_float(best):
            best = self._best(best, recipe)
            yield best

    def _best(self, best: ScoredRecipe | None, recipe: Recipe) -> ScoredRecipe:
        tried = self.evaluate(recipe)
        self._log(f"Tried {recipe}: scores drift by about {tried.error:.3f}.")
        return best if best and best.error <= tried.error else tried

    def _clipped(self, recipe: Recipe) -> Iterator[Recipe]:
        crops = self.tablets.with_items(evenly(self._range_tablets.items, _MAX_CROPS_FOR_HISTOGRAMS)).crops()
        for method, ranges in clipped_ranges(recipe.trunk, recipe.ranges, crops, self._threads).items():
            yield replace(recipe, ranges=ranges, method=recipe.method.replace("min-max", method))

    def _partly_float(self, all_int8: ScoredRecipe) -> Iterator[Recipe]:
        """Recipes with more and more blocks in float. Sensitivity is a block's error alone in INT8."""
        recipe, blocks = all_int8.recipe, _blocks(all_int8.recipe.trunk)
        every = frozenset().union(*blocks)
        self._log("Measuring which layers are sensitive.")
        sensitivity = {
            block: self.evaluate(replace(recipe, in_float=every - block)).error for block in blocks
        }
        worst_first = sorted(blocks, key=sensitivity.__getitem__, reverse=True)
        for count in range(1, int(_MAX_FLOAT_SHARE * len(blocks)) + 1):
            yield replace(recipe, in_float=frozenset().union(*worst_first[:count]))


def _blocks(trunk: Trunk) -> list[frozenset[str]]:
    """Split the trunk into contiguous blocks. Scattered float layers would lose their time to Q/DQ."""
    layers = [place for place, node in enumerate(trunk.nodes) if node.op_type in LAYERS]
    starts = [int(part[0]) for part in np.array_split(layers, min(_BLOCKS, len(layers)))]
    ends = [*starts[1:], len(trunk.nodes)]
    return [
        frozenset(node.name for node in trunk.nodes[start:end])
        for start, end in zip(starts, ends, strict=True)
    ]
