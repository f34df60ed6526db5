"""Does the stated confidence hold? Thresholds are chosen on simulated validation sets whose truth is known.

python -m calibration.thresholds.coverage > calibration/thresholds/results.txt
"""

from collections.abc import Callable, Iterator
from contextlib import suppress

import click
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from scipy.special import expit, logit, ndtr

from pvedge.cli.output import print_table
from pvedge.evaluation.operating_point import Targets, UnprovenError
from pvedge.evaluation.statistics import Counts
from pvedge.model import PAPER_THRESHOLDS

RATE, CONFIDENCE = 0.9, 0.95
TABLETS = (30, 100, 300)
SEPARATION = 1.5  # A photo's logit is normal, with deviation 1, this far to either side of 0.
VIEWS, EPOCHS, RETAKES = 4, 30, 0.02
RECALL, FALSE_REJECT = Targets(RATE, None, CONFIDENCE), Targets(None, 1 - RATE, CONFIDENCE)


def scores(rng: Generator, tablets: int, each: int = 1, *, defective: bool = True) -> NDArray[np.float64]:
    """Tablets x `each` scores. Those of one tablet share 80% of their variance."""
    noise = np.sqrt(0.8) * rng.normal(size=(tablets, 1)) + np.sqrt(0.2) * rng.normal(size=(tablets, each))
    return np.asarray(expit(noise + (SEPARATION if defective else -SEPARATION)))


def true_recall(chosen_on: NDArray[np.float64]) -> float:
    return float(ndtr(SEPARATION - logit(RECALL.threshold(chosen_on.ravel().tolist(), []))))


def recall(rng: Generator, tablets: int) -> float:
    return true_recall(scores(rng, tablets))


def good_passed(rng: Generator, tablets: int) -> float:
    threshold = FALSE_REJECT.threshold([], scores(rng, tablets, defective=False).ravel().tolist())
    return float(ndtr(SEPARATION + logit(threshold)))


def with_retakes(rng: Generator, tablets: int) -> float:
    return (1 - RETAKES) * true_recall(
        np.where(rng.random((tablets, 1)) < RETAKES, -np.inf, scores(rng, tablets))
    )


def by_tablet(rng: Generator, tablets: int) -> float:
    return true_recall(scores(rng, tablets, VIEWS).min(axis=1))


def by_photo(rng: Generator, tablets: int) -> float:
    return true_recall(scores(rng, tablets, VIEWS))


def after_choosing_the_epoch(rng: Generator, tablets: int) -> float:
    """The epochs are equally good, so the best validation score among them is chance."""
    both = np.r_[scores(rng, tablets, EPOCHS), scores(rng, tablets, EPOCHS, defective=False)]
    truth = np.arange(2 * tablets) < tablets
    kept = max(both.T, key=lambda epoch: Counts.of(epoch >= PAPER_THRESHOLDS.defective, truth).f_score(2))
    return true_recall(kept[truth])


Scenario = Callable[[Generator, int], float]
SCENARIOS: dict[str, Scenario] = {
    "recall": recall,
    "false rejects": good_passed,
    f"recall, {RETAKES:.0%} retakes": with_retakes,
    f"recall, {VIEWS} photos a tablet": by_tablet,
    "the same, if photos were counted": by_photo,
    f"recall, on tablets that chose 1 of {EPOCHS} epochs": after_choosing_the_epoch,
}


def true_rates(scenario: Scenario, tablets: int, trials: int) -> Iterator[float]:
    rng = np.random.default_rng(tablets)
    for _ in range(trials):
        with suppress(UnprovenError):  # A refusal makes no claim.
            yield scenario(rng, tablets)


@click.command(help=__doc__)
@click.option("--trials", default=4000, show_default=True)
def main(trials: int) -> None:
    def wrong_claims(scenario: Scenario, tablets: int) -> str:
        return f"{sum(rate < RATE for rate in true_rates(scenario, tablets, trials)) / trials:.1%}"

    click.echo(
        f"Share of {trials} trials in which a target of {RATE:.0%} right was called proven and was false."
    )
    click.echo(f"A confidence of {CONFIDENCE:.0%} allows {1 - CONFIDENCE:.0%}.\n")
    rows = ([name, *(wrong_claims(each, count) for count in TABLETS)] for name, each in SCENARIOS.items())
    print_table(["target", *(f"{count} tablets" for count in TABLETS)], rows)


if __name__ == "__main__":
    main()
