"""What INT8 does to verdicts, AUROC and size: plain quantisation beside pvedge's search.

    python -m calibration.int8.study DATA WORK [capsules/resnet50 drawn/taught ...]

DATA holds `capsules`. Rows that results.json has already are skipped, so a stopped study goes on. The INT8
graphs are kept in WORK, whether or not they passed, for `calibration.int8.speed`.
"""

import argparse
import json
from contextlib import closing
from pathlib import Path

import numpy as np

from calibration.int8.subjects import MODELS, Photos, capsules, drawn, model_path
from pvedge.backends import open_backend
from pvedge.deploy.candidates import Candidate, make_candidate
from pvedge.deploy.cases import Cases, spread
from pvedge.deploy.gate import DRIFT_BOUNDS, agreement, run_gate
from pvedge.deploy.quantisation.int8 import to_int8
from pvedge.deploy.trial import Setup, open_trial
from pvedge.evaluation.statistics import auroc
from pvedge.locating.options import PhotoOptions
from pvedge.model import load_model

RESULTS = Path(__file__).with_name("results.json")


def recorded() -> dict:
    return json.loads(RESULTS.read_text()) if RESULTS.exists() else {}


def record(part: str, key: str, figures: dict) -> None:
    results = recorded()
    results.setdefault(part, {})[key] = figures
    RESULTS.write_text(json.dumps(results, indent=1, sort_keys=True) + "\n")
    print(part, key, json.dumps(figures))


def area(cases: Cases, scores: np.ndarray) -> float:
    return round(auroc(scores, np.array([case.defective for case in cases.items])).value, 4)


def judge(candidate: Candidate, test: Cases, threads: int | None) -> dict:
    with closing(open_backend(candidate.model, "onnxruntime", threads=threads, self_test=False)) as backend:
        finding, scores = run_gate(backend, candidate.sides, "int8"), test.run(backend)
    on_test = agreement(test, scores, DRIFT_BOUNDS["int8"])
    return {
        "recipe": candidate.recipe,
        "bytes": len(candidate.model.graph),
        "gate_passed": finding.passed,
        "gate_faults": [fault.partition(":")[0] for fault in finding.faults],
        "gate_tablets": finding.agreement.tablets,
        "gate_changed": finding.agreement.changed,
        "gate_max_drift": round(finding.agreement.max_drift, 4),
        "test_changed": on_test.changed,
        "test_max_drift": round(on_test.max_drift, 4),
        "test_auroc": area(test, scores),
    }


def measure(path: Path, photos: Photos, threads: int | None) -> dict:
    model = load_model(path, weights=False)
    setups = (
        Setup(data, PhotoOptions(region=photos.region), threads=threads, log=print)
        for data in (photos.gate, photos.test)
    )
    with open_trial(model, next(setups), path) as trial, open_trial(model, next(setups), path) as held_out:
        sides, test = trial.calibrated, held_out.exact.gate
        real = [case for case in sides.calibration.items if not case.drawn]
        plain = to_int8(model.graph, sides.calibration.of(spread(real, 64)).crops(), "cpu")
        candidates = {
            "plain": Candidate.of(trial, plain, "int8", "every inner layer, min-max ranges", sides),
            "searched": make_candidate(trial, "int8", "cpu"),
        }
        path.with_suffix(".int8.onnx").write_bytes(candidates["searched"].model.graph)
        exact = {"bytes": len(model.graph), "test_tablets": len(test), "test_auroc": area(test, test.scores)}
        return {"fp32": exact} | {name: judge(each, test, threads) for name, each in candidates.items()}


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
