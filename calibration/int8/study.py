"""What INT8 does to verdicts, AUROC and size: plain quantisation beside pvedge's search.

    python -m calibration.int8.study DATA WORK [capsules/resnet50 drawn/taught ...]

DATA holds `capsules`. Rows that results.json has already are skipped, so a stopped study goes on. The INT8
graphs are kept in WORK, whether or not they passed, for `calibration.int8.speed`.
"""

import argparse
import json
from contextlib import closing
from pathlib import Path
from typing import Any

import numpy as np

from calibration.int8.inputs import MODELS, StudyData, capsules, drawn, model_path
from pvedge._internal.spacing import evenly
from pvedge.backends import open_backend
from pvedge.deploy.candidates import Candidate, make_candidate
from pvedge.deploy.gate import DRIFT_BOUNDS, agreement, run_gate
from pvedge.deploy.quantisation.int8 import to_int8
from pvedge.deploy.reference import DeployOptions, open_reference
from pvedge.deploy.tablets import Scores, TabletSet
from pvedge.evaluation.statistics import auroc
from pvedge.locating.options import PhotoOptions
from pvedge.model import load_model

RESULTS = Path(__file__).with_name("results.json")


def recorded() -> dict[str, Any]:
    return json.loads(RESULTS.read_text()) if RESULTS.exists() else {}


def record(part: str, key: str, figures: dict[str, Any]) -> None:
    results = recorded()
    results.setdefault(part, {})[key] = figures
    RESULTS.write_text(json.dumps(results, indent=1, sort_keys=True) + "\n")
    print(part, key, json.dumps(figures))


def rounded(value: float | None) -> float | None:
    return None if value is None else round(value, 4)


def rounded_auroc(tablets: TabletSet, scores: Scores) -> float | None:
    return rounded(auroc(scores, np.array([tablet.defective for tablet in tablets.items])).value)


def check_candidate(candidate: Candidate, test: TabletSet, threads: int | None) -> dict[str, Any]:
    with closing(open_backend(candidate.model, "onnxruntime", threads=threads, self_test=False)) as backend:
        result, scores = run_gate(backend, candidate.split, "int8"), test.score_on(backend)
    on_test = agreement(test, scores, DRIFT_BOUNDS["int8"])
    return {
        "recipe": candidate.recipe,
        "bytes": len(candidate.model.graph),
        "gate_passed": result.passed,
        "gate_faults": [violation.partition(":")[0] for violation in result.violations],
        "gate_tablets": result.agreement.tablets,
        "gate_changed": result.agreement.changed,
        "gate_max_drift": round(result.agreement.max_drift, 4),
        "test_changed": on_test.changed,
        "test_max_drift": round(on_test.max_drift, 4),
        "test_auroc": rounded_auroc(test, scores),
    }


def measure(path: Path, photos: StudyData, threads: int | None) -> dict[str, Any]:
    model = load_model(path, weights=False)
    options = (
        DeployOptions(data, PhotoOptions(region=photos.region), threads=threads, log=print)
        for data in (photos.gate, photos.test)
    )
    with (
        open_reference(model, next(options), path) as reference,
        open_reference(model, next(options), path) as held_out,
    ):
        split, test = reference.calibration_split, held_out.all_tablets
        real = [tablet for tablet in split.calibration.items if not tablet.drawn]
        plain = to_int8(model.graph, split.calibration.with_items(evenly(real, 64)).crops(), "cpu")
        candidates = {
            "plain": Candidate.of(reference, plain, "int8", "every inner layer, min-max ranges", split),
            "searched": make_candidate(reference, "int8", "cpu"),
        }
        path.with_suffix(".int8.onnx").write_bytes(candidates["searched"].model.graph)
        exact = {
            "bytes": len(model.graph),
            "test_tablets": len(test),
            "test_auroc": rounded_auroc(test, test.scores),
        }
        return {"fp32": exact} | {
            name: check_candidate(each, test, threads) for name, each in candidates.items()
        }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument(
        "rows", nargs="*", default=[f"{each}/{name}" for each in ("capsules", "drawn") for name in MODELS]
    )
    parser.add_argument("--threads", type=int)
    arguments = parser.parse_args()
    for row in arguments.rows:
        if row not in recorded().get("accuracy", {}):
            kind, name = row.split("/")
            photos = capsules(arguments.data) if kind == "capsules" else drawn(arguments.work)
            path = model_path(name, photos, arguments.work, arguments.threads)
            record("accuracy", row, measure(path, photos, arguments.threads))


if __name__ == "__main__":
    main()
