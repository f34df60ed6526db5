"""The paper's tables, and Cognex's matrices, from their counts."""

import json

import pytest

from pvedge.evaluation.statistics import ConfusionMatrix, Counts, macro_f1, mcnemar


@pytest.fixture(scope="module")
def published(shared_data):
    return json.loads((shared_data.parent / "published-figures.json").read_text(encoding="utf-8"))


@pytest.fixture(scope="module")
def rows(published):
    rows = [row for table in published["classification"].values() for row in table.values()]
    assert len(rows) == 24
    return [(Counts(row["tp"], row["fp"], row["fn"], row["tn"]), row) for row in rows]


@pytest.mark.parametrize("metric", ["accuracy", "precision", "recall"])
def test_wilson_intervals_match_to_the_printed_digit(rows, metric):
    for counts, row in rows:
        ours = getattr(counts, metric)
        assert [round(100 * ours.value, 2), round(100 * ours.low, 1), round(100 * ours.high, 1)] == row[
            metric
        ]


def test_bootstrap_intervals_of_f1_match_within_sampling_error(rows):
    # With 43 defects a bound moves by 0.35 points from seed to seed, in the paper's run as in this one.
    for counts, row in rows:
        assert round(100 * counts.f1.value, 2) == row["f1"][0]
        assert [100 * counts.f1.low, 100 * counts.f1.high] == pytest.approx(row["f1"][1:], abs=1)


def test_mcnemar_p_values_match_to_the_printed_digit(published):
    for row in published["mcnemar"]:
        assert round(mcnemar(row["only_a_right"], row["only_b_right"]), len(str(row["p"])) - 2) == row["p"]


def test_macro_f1_of_both_matrices_matches(published):
    assert len(published["multiclass"]) == 2
    for matrix in published["multiclass"]:
        labels = matrix["labels"]
        pairs = [
            (actual, predicted)
            for actual, row in zip(labels, matrix["rows_actual"], strict=True)
            for predicted, count in zip(labels, row, strict=True)
            for _ in range(count)
        ]
        confusion = ConfusionMatrix.of(labels, *zip(*pairs, strict=True))
        assert list(map(list, confusion.rows)) == matrix["rows_actual"]
        classes = [
            Counts.of([said == each for _, said in pairs], [truth == each for truth, _ in pairs])
            for each in labels
        ]
        assert macro_f1(classes) == pytest.approx(matrix["macro_f1"], abs=1e-6)
