"""Each model of the study in FP32 and in INT8, on ONNX Runtime, timed in turns on an idle machine.

python -m calibration.int8.speed WORK
"""

import argparse
from functools import partial
from pathlib import Path

from calibration.int8.study import record
from pvedge._internal.parallel import usable_cores
from pvedge.backends.onnx_runtime import open_session
from pvedge.bench import time_interleaved
from pvedge.model import load_model


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", type=Path)
    parser.add_argument("--runs", type=int, default=60)
    arguments = parser.parse_args()
    for path in sorted(arguments.work.glob("*.int8.onnx")):
        name = path.name.removesuffix(".int8.onnx")
        model = load_model(path.with_name(f"{name}.pvedge"), weights=False)
        graphs, feed = (
            {"fp32_ms": model.graph, "int8_ms": path.read_bytes()},
            {"crops": model.self_test.crops[:1]},
        )
        jobs = {key: partial(open_session(graph).run, None, feed) for key, graph in graphs.items()}
        times, _ = time_interleaved(jobs, warmup=10, runs=arguments.runs, turn=10)
        medians = {key: round(each.median_ms, 2) for key, each in times.items()}
        record(
            "speed", name.replace("-", "/", 1), medians | {"runs": arguments.runs, "threads": usable_cores()}
        )


if __name__ == "__main__":
    main()
