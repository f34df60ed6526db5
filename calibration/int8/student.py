"""The optimised `edge` student beside its teacher on stock ONNX Runtime: speed in one run, and test AUROC.

    python -m calibration.int8.student DATA WORK

The optimised model is kept in WORK; delete it to optimise again.
"""

import argparse
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime

import pvedge
from calibration.int8.inputs import STUDENT, TEACHER, capsules, model_path
from calibration.int8.study import record, rounded
from pvedge._internal.parallel import usable_cores
from pvedge.backends import open_backend
from pvedge.bench import time_interleaved
from pvedge.model import load_model


def speeds(teacher: Path, student: Path) -> dict[str, Any]:
    large, small = load_model(teacher, weights=False), load_model(student)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = usable_cores()  # Its default counts the host's cores, not a container's.
    stock = onnxruntime.InferenceSession(large.graph, options)
    with closing(open_backend(small)) as backend:
        jobs = {
            "teacher_ms": partial(stock.run, None, {"crops": large.self_test.crops[:1]}),
            "student_ms": partial(backend.run, small.self_test.crops[[np.argmin(small.self_test.scores)]]),
        }
        times, _ = time_interleaved(jobs, turn=110)
    chosen = {"backend": backend.info.name, "precision": backend.info.precision, "threads": usable_cores()}
    return {key: round(each.median_ms, 3) for key, each in times.items()} | chosen


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("--only", choices=["speed", "accuracy"])
    arguments = parser.parse_args()
    photos, fast = capsules(arguments.data), arguments.work / "optimised.pvedge"
    teacher, student = (model_path(name, photos, arguments.work, None) for name in (TEACHER, STUDENT))
    if not fast.exists():
        result = pvedge.optimize_model(student, photos.gate, fast, region=photos.region, log=print)
        tried = [
            entry.to_json() | {"reason": (entry.reason or "").partition(":")[0]} for entry in result.entries
        ]
        record("student", "optimize", {"entries": tried})
    if arguments.only != "accuracy":
        record("student", "speed", speeds(teacher, fast))
    if arguments.only != "speed":
        runs = pvedge.evaluate([teacher, fast], photos.test, region=photos.region).runs
        for name, run in zip(("teacher", "student"), runs, strict=True):
            estimates = {metric: run.metrics[metric] for metric in ("auroc", "recall", "precision")}
            record(
                "student",
                name,
                {key: [rounded(x) for x in (e.value, e.low, e.high)] for key, e in estimates.items()},
            )


if __name__ == "__main__":
    main()
