"""What every backend promises, for trained and taught models at each precision that it declares."""

import os
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import astuple, dataclass, replace
from pathlib import Path

import numpy as np
import pytest

from pvedge.backends import BACKENDS, SELF_TEST_TOLERANCE, Backend, open_backend
from pvedge.errors import BackendError
from pvedge.model import Model
from tests.backends.models import in_precision, needs, varied_crops, with_scores

COMBINATIONS = [
    (name, kind, precision)
    for name, spec in BACKENDS.items()
    for kind in ("trained", "taught")
    for precision in spec.precisions
    if kind == "trained" or not spec.needs_weights
]


@dataclass
class OpenedBackend:
    name: str
    model: Model
    backend: Backend
    crops: np.ndarray
    tolerance: float


@pytest.fixture(scope="module", params=COMBINATIONS, ids="-".join)
def opened(request):
    name, kind, precision = request.param
    needs(name)
    model = in_precision(request.getfixturevalue(kind), precision, BACKENDS[name].int8_recipe)
    needs(name, model)
    with closing(open_backend(model, name, threads=1)) as backend:
        yield OpenedBackend(name, model, backend, varied_crops(model), SELF_TEST_TOLERANCE[precision])


def arrays(outputs):
    return [array for array in vars(outputs).values() if array is not None]


def same(first, second):
    return all(np.array_equal(*pair) for pair in zip(arrays(first), arrays(second), strict=True))


def test_it_gives_the_answers_of_onnx_runtime(opened):
    expected = open_backend(opened.model, "onnxruntime", threads=1).run(opened.crops)
    outputs = opened.backend.run(opened.crops)
    assert np.ptp(expected.score) > 4 * opened.tolerance
    assert (outputs.probabilities is None) == (opened.model.manifest.kind == "taught")
    for got, wanted in zip(arrays(outputs), arrays(expected), strict=True):
        assert (got.dtype, got.shape) == (np.float32, wanted.shape)
        # Single cells of the heat are noisier than the score, and decide nothing.
        np.testing.assert_allclose(got, wanted, atol=opened.tolerance * (4 if got.ndim == 3 else 1), rtol=0)


def test_a_score_does_not_depend_on_the_batch(opened):
    alone = np.concatenate([opened.backend.run(crop[None]).score for crop in opened.crops])
    for count in (2, 11, 2):
        scores = opened.backend.run(opened.crops[-count:]).score
        np.testing.assert_allclose(scores, alone[-count:], atol=opened.tolerance / 5, rtol=0)


def test_eight_threads_equal_a_serial_run(opened):
    batches = [opened.crops[index : index + 1 + index % 2] for index in range(8)]
    serial = [opened.backend.run(batch) for batch in batches]
    with ThreadPoolExecutor(8) as pool:
        assert all(map(same, pool.map(opened.backend.run, batches), serial))


def test_results_own_their_arrays_and_crops_are_left_alone(opened):
    crops = opened.crops[:1].copy()
    first = opened.backend.run(crops)
    kept = type(first)(*astuple(first))
    for array in arrays(opened.backend.run(opened.crops[2:3])):
        array[:] = -1
    assert same(first, kept)
    assert same(opened.backend.run(crops), kept)
    assert np.array_equal(crops, opened.crops[:1])


def test_crops_may_be_a_read_only_view_with_any_strides(opened):
    view = opened.crops[:4:2, ::-1, :, ::-1]
    view.flags.writeable = False
    assert same(opened.backend.run(view), opened.backend.run(view.copy()))


def test_crops_of_another_shape_or_type_are_refused(opened):
    crops = opened.crops[:1]
    for wrong in (crops[:0], crops[0], crops[:, :1], crops[..., :1], crops / 255):
        with pytest.raises(BackendError, match="uint8 crops"):
            opened.backend.run(wrong)


def test_it_names_itself_its_device_and_its_precision(opened):
    info, precision = opened.backend.info, opened.model.manifest.precision
    assert info.name == opened.name
    assert info.precision == precision or (precision, info.precision) == ("bf16", "fp32")
    assert info.device.startswith(
        "cuda:" if "cuda" in opened.name or opened.name == "tensorrt" else ("cpu", "cuda:")
    )
    assert info.version[0].isdigit()


@pytest.mark.parametrize("name", BACKENDS)
class TestEachBackend:
    def test_closing_twice_is_harmless_and_leaves_others_running(self, name, trained):
        needs(name)
        closed, other = (open_backend(trained, name, threads=1) for _ in range(2))
        closed.close()
        closed.close()
        with pytest.raises(BackendError, match="closed"):
            closed.run(trained.self_test.crops)
        with closing(other):
            assert other.run(trained.self_test.crops).score == pytest.approx(
                trained.self_test.scores, abs=1e-3
            )

    def test_it_does_not_open_when_the_self_test_disagrees(self, name, trained):
        needs(name)
        with pytest.raises(BackendError, match=f"{name} fails the model's self-test"):
            open_backend(with_scores(trained, np.add(trained.self_test.scores, 0.002)), name, threads=1)

    def test_a_damaged_network_is_one_line(self, name, trained):
        needs(name)
        with pytest.raises(BackendError) as caught:
            open_backend(replace(trained, graph=trained.graph[:999], weights=trained.weights[:999]), name)
        assert len(str(caught.value).splitlines()) == 1

    @pytest.mark.skipif(not Path("/proc/self/statm").exists(), reason="reads Linux's /proc")
    def test_memory_and_descriptors_stay_flat(self, name, trained):
        needs(name)
        crop = trained.self_test.crops[:1]

        def after(runs):
            for _ in range(runs):
                backend.run(crop)
            resident_pages = int(Path("/proc/self/statm").read_text().split()[1])
            return resident_pages * os.sysconf("SC_PAGE_SIZE"), len(list(Path("/proc/self/fd").iterdir()))

        with closing(open_backend(trained, name, threads=1)) as backend:
            # The allocator may grow once; a leak grows in every round.
            size_bytes, descriptors = np.diff([after(15) for _ in range(5)], axis=0).min(axis=0)
        assert size_bytes < 15 * crop.nbytes / 4
        assert descriptors <= 0
