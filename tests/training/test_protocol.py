import numpy as np
import pytest

from pvedge.evaluation.statistics import Counts
from pvedge.model.training import Epoch, Settings
from pvedge.training.protocol import is_finished, kept_epoch, rate_share

OURS, PAPER = Settings(), Settings(paper=True)


def epoch(tp, fp, loss):
    """On 30 defective and 30 normal photos."""
    f2 = Counts(tp, fp, 30 - tp, 30 - fp).f_score(2)
    return Epoch(training_loss=1, validation_loss=loss, recall=tp / 30, false_rejects=fp / 30, f2=f2)


def test_the_rate_warms_up_for_an_epoch_and_falls_on_a_cosine_to_one_percent():
    shares = [rate_share(step, 10, 101) for step in range(1010)]
    assert shares[:10] == pytest.approx(np.arange(1, 11) / 10)
    assert (shares[259], shares[509], shares[-1]) == pytest.approx((0.855, 0.505, 0.01), abs=1e-3)
    assert rate_share(9, 10, 1) == 1


def test_an_epoch_that_rejects_everything_wins_only_under_the_papers_rule():
    epochs = [epoch(30, 30, 0.25), epoch(20, 1, 0.17), epoch(23, 0, 0.11), epoch(21, 0, 0.14)]
    assert (kept_epoch(epochs, OURS), kept_epoch(epochs, PAPER)) == (3, 1)


def test_a_tie_in_f2_goes_to_the_lower_loss_and_under_the_papers_rule_to_the_first():
    epochs = [epoch(30, 0, 0.03), epoch(30, 0, 0.01), epoch(30, 0, 0.02)]
    assert (kept_epoch(epochs, OURS), kept_epoch(epochs, PAPER)) == (2, 1)


@pytest.mark.parametrize("settings", [OURS, PAPER])
def test_training_stops_after_15_epochs_without_real_gain_or_at_the_limit(settings):
    epochs = [epoch(20, 0, 0.2), *(epoch(30, 0, 0.0009 / number) for number in range(1, 17))]
    assert [is_finished(epochs[:count], settings) for count in range(18)] == 17 * [False] + [True]
    assert is_finished(epochs[:2], Settings(max_epochs=2))
