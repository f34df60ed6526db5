import io

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from pvedge.imaging.store import CropStore
from pvedge.training.examples import CropDataset
from pvedge.training.sampling import BatchSampler


def sampler(per_class, batch_size=16, even=True):
    targets = np.eye(len(per_class), dtype=bool).repeat(per_class, axis=0)
    store = CropStore(io.BytesIO(), (16, 16))
    crops = np.random.default_rng(0).integers(0, 256, (len(targets), 16, 16, 3), dtype=np.uint8)
    return BatchSampler(
        CropDataset(store, np.array([store.add(crop) for crop in crops]), targets), batch_size, 7, even
    )


@settings(derandomize=True, deadline=None, max_examples=40)
@given(st.lists(st.integers(1, 40), min_size=2, max_size=5), st.integers(2, 20))
def test_an_epoch_is_half_normal_even_between_kinds_and_has_no_batch_of_one(per_class, batch_size):
    source = sampler(per_class, batch_size)
    batches = source.batches(0)
    assert len(batches) == source.steps_per_epoch
    assert all(2 <= len(batch) <= batch_size + 1 for batch in batches)
    normal, *kinds = source.examples.targets[np.concatenate(batches) // 3].sum(0)
    assert normal + sum(kinds) == 3 * sum(per_class)
    assert 0 <= normal - sum(kinds) <= 1
    assert max(kinds) - min(kinds) <= 1


def test_balanced_classes_and_the_papers_rule_show_each_version_once():
    for source in (sampler([10, 10]), sampler([17, 3], even=False)):
        assert sorted(np.concatenate(source.batches(3))) == list(range(60))


def test_over_the_epochs_the_larger_class_is_seen_whole():
    source = sampler([30, 3])
    assert set(np.concatenate([batch for epoch in range(12) for batch in source.batches(epoch)])) == set(
        range(99)
    )


def test_each_crop_has_itself_and_two_variants_that_stay_fixed():
    source = sampler([2, 2])
    crops, targets = source.load(np.array([6, 7, 8]))
    assert np.array_equal(crops[0], source.examples.crops([2])[0])
    assert len({crop.tobytes() for crop in crops}) == 3
    assert np.array_equal(source.load(np.array([8, 7]))[0], crops[:0:-1])
    assert targets.tolist() == 3 * [[False, True]]
