"""The PharmaVision study: train each network, measure it on both test sets, time it, and print the results
beside the published ones. Repeat the command to continue a run that was stopped.

    python -m benchmarks.paper_study DATA --transfer PILLQC -o study --seed 7 --seed 8 --seed 9
"""

import json
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import combinations
from pathlib import Path
from statistics import fmean, stdev
from typing import Any

import click

import pvedge
from pvedge._internal.files import atomic_write
from pvedge.bench.protocol import RUNS
from pvedge.bench.published import RTX_3060
from pvedge.cli.output import note, print_table
from pvedge.data import open_dataset
from pvedge.evaluation.metrics import Metrics
from pvedge.evaluation.statistics import compare, holm
from pvedge.model import load_model
from pvedge.model.training import Settings
from pvedge.networks.catalogue import PAPER_ARCHITECTURES

PUBLISHED = json.loads(Path(__file__).with_name("paper_figures.json").read_bytes())
TITLES = {"pv_test": "Test set", "pillqc": "Transfer set, without dirt"}
METRICS = ("accuracy", "precision", "recall", "f1")
PAPER = Settings()

Json = dict[str, Any]


@dataclass(frozen=True)
class Study:
    """Each step keeps its result in `folder`, and is skipped when that is there."""

    folder: Path
    sets: dict[str, str]
    epochs: int
    weights: str | None
    backends: tuple[str, ...]
    runs: int

    def begin(self) -> None:
        for path in self.sets.values():
            open_dataset(path).close()  # A wrong path must not wait for hours of training to show.
        settings = {"sets": self.sets, "epochs": self.epochs, "weights": self.weights}
        if self._step("settings", lambda: settings) != settings:
            raise click.UsageError(f"{self.folder} holds a study with other data or settings: choose another")

    def model(self, arch: str, seed: int) -> Path:
        path = self.folder / f"{_stem(arch, seed)}.pvedge"
        if not path.exists():
            note(f"Training {arch}, seed {seed}.")
            pinned = self.epochs == PAPER.max_epochs and self.weights is None and arch in PAPER_ARCHITECTURES
            pvedge.train(
                self.sets["pv_test"],
                arch,
                path,
                epochs=self.epochs,
                weights=self.weights,
                seed=seed,
                paper=pinned,
                cropped=True,
                fp32=True,
                resume=True,
                progress=True,
                log=note,
            )
        return path

    def measured(self, arch: str, seed: int, name: str) -> Json:
        def measure() -> Json:
            (run,) = pvedge.evaluate(
                self.model(arch, seed), self.sets[name], cropped=True, progress=True
            ).runs
            photos = [each for each in run.unseen if name == "pv_test" or each.label != "dirt"]
            outcomes = {
                each.sample.name: (each.rank >= run.threshold, each.sample.defective) for each in photos
            }
            return Metrics(photos, run.threshold).to_json() | {"outcomes": outcomes}

        return self._step(f"{_stem(arch, seed)}.{name}", measure)

    def latency(self, arch: str, seed: int, backend: str) -> Json:
        def time() -> Json:
            result = pvedge.benchmark(self.model(arch, seed), [backend], runs=self.runs, progress=True)
            if result.failures:
                raise pvedge.PvedgeError(result.failures[backend])
            return result.timings[0].to_json()

        return self._step(f"{_stem(arch, seed)}.{backend}.{self.runs}-runs", time)

    def threshold(self, archs: tuple[str, ...], seed: int) -> str:
        def choose() -> Json:
            models = [self.model(arch, seed) for arch in archs]
            with tempfile.TemporaryDirectory(dir=self.folder) as unused:
                choice = pvedge.choose_threshold(
                    models, self.sets["pv_test"], Path(unused, "out"), cropped=True
                )
            return {"text": choice.refusal or f"{choice.models[0].thresholds.defective:.2f}"}

        return str(self._step(f"threshold-seed{seed}", choose, needs=sorted(archs))["text"])

    def _step(self, name: str, work: Callable[[], Json], needs: list[str] | None = None) -> Json:
        path = self.folder / f"{name}.json"
        if not path.exists() or json.loads(path.read_bytes())["needs"] != needs:
            text = json.dumps({"needs": needs, "result": work()})
            with atomic_write(path) as file:
                file.write(text.encode())
        return dict(json.loads(path.read_bytes())["result"])


def _stem(arch: str, seed: int) -> str:
    return f"{arch.replace(':', '-')}-seed{seed}"


def spread(shares: list[float | None]) -> str:
    """The mean in percent, and the deviation over the seeds."""
    known = [share for share in shares if share is not None]
    if len(known) < len(shares):
        return "-"
    return f"{100 * fmean(known):.1f}" + (f" ± {100 * stdev(known):.1f}" if len(known) > 1 else "")


def metric_rows(results: dict[str, list[Json]], name: str) -> Iterator[list[str]]:
    for arch, seeds in results.items():
        row = [arch]
        for metric in METRICS:
            published = PUBLISHED[name].get(arch, {}).get(metric)
            row.append(spread([each[metric]["value"] for each in seeds]))
            row.append("{:.1f} ({:.1f} to {:.1f})".format(*published) if published else "-")
        yield [*row, spread([each["retake"]["value"] for each in seeds])]


def pair_rows(results: dict[str, Json]) -> Iterator[list[str]]:
    tests = {}
    for a, b in combinations(results, 2):
        first, second = results[a]["outcomes"], results[b]["outcomes"]
        photos = [(first[name][0], *second[name]) for name in first if name in second]
        tests[a, b] = compare(*zip(*photos, strict=True))
    mcnemar = holm([test.mcnemar_p for test in tests.values()])
    bootstrap = holm([test.bootstrap_p for test in tests.values()])
    for (pair, test), *corrected in zip(tests.items(), mcnemar, bootstrap, strict=True):
        counts = (str(test.only_a_right), str(test.only_b_right), str(test.f1_difference))
        yield [*pair, *counts, *(f"{p:.2g}" for p in corrected)]


def drop_rows(results: dict[str, dict[str, list[Json]]]) -> Iterator[list[str]]:
    for arch, at_home in results["pv_test"].items():
        values = [
            (a["f1"]["value"], b["f1"]["value"])
            for a, b in zip(at_home, results["pillqc"][arch], strict=True)
        ]
        published = [PUBLISHED[name][arch]["f1"][0] for name in TITLES if arch in PUBLISHED[name]]
        ours = spread([None if None in pair else pair[0] - pair[1] for pair in values])
        yield [arch, ours, f"{published[0] - published[1]:.1f}" if published else "-"]


def latency_rows(study: Study, archs: tuple[str, ...], seed: int) -> Iterator[list[str]]:
    for arch in archs:
        for backend in study.backends:
            ours = study.latency(arch, seed, backend)
            published = vars(RTX_3060[arch]) if arch in RTX_3060 else None
            figures = [
                f"{each[name]:.2f}" if each else "-"
                for name in ("median_ms", "iqr_ms", "fps")
                for each in (ours, published)
            ]
            yield [arch, f"{ours['backend']} on {ours['device']}", *figures]


def show(title: str, header: list[str], rows: Iterator[list[str]], left: int = 1) -> None:
    if listed := list(rows):
        click.secho(f"\n{title}", bold=True)
        print_table(header, listed, left=left)


def beside(*names: str) -> list[str]:
    return [heading for name in names for heading in (name, "paper")]


def report(study: Study, archs: tuple[str, ...], seeds: tuple[int, ...]) -> None:
    results = {
        name: {arch: [study.measured(arch, seed, name) for seed in seeds] for arch in archs}
        for name in study.sets
    }
    click.echo(f"Published figures: {PUBLISHED['credit']}.")
    click.echo(f"Ours: {', '.join(study.sets.values())}; mean ± deviation over the seeds {list(seeds)}.")
    trainings = (load_model(study.model(arch, seeds[0]), weights=False).manifest.training for arch in archs)
    unlike = dict.fromkeys(each for training in trainings if training for each in training.deviations)
    click.echo(f"Unlike the paper: {'; '.join(unlike) or 'nothing'}.")
    click.echo(
        f"Best threshold on validation (paper: 0.40): {', '.join(study.threshold(archs, s) for s in seeds)}"
    )
    for name, by_arch in results.items():
        show(
            f"{TITLES[name]}, in percent",
            ["network", *beside(*METRICS), "retakes"],
            metric_rows(by_arch, name),
        )
    if "pillqc" in results:
        show("F1 lost on the transfer set, in points", ["network", *beside("drop")], drop_rows(results))
    header = ["A", "B", "only A right", "only B right", "F1 of A - B", "McNemar p", "bootstrap p"]
    for name, by_arch in results.items():
        rows = pair_rows({arch: each[0] for arch, each in by_arch.items()})
        show(f"{TITLES[name]}: pairs at seed {seeds[0]}, Holm-corrected", header, rows, left=2)
    header = ["network", "ours", *beside("median ms", "IQR", "FPS")]
    show(
        "Latency; the paper's is eager torch on an RTX 3060",
        header,
        latency_rows(study, archs, seeds[0]),
        left=2,
    )


@click.command(help=__doc__, context_settings={"show_default": True})
@click.argument("data", type=click.Path(exists=True, resolve_path=True))
@click.option(
    "--transfer", type=click.Path(exists=True, resolve_path=True), help="pillQC: normal, chip, dirt."
)
@click.option("-o", "--output", required=True, type=click.Path(file_okay=False, path_type=Path))
@click.option("--arch", "archs", multiple=True, default=list(PAPER_ARCHITECTURES))
@click.option("--seed", "seeds", multiple=True, default=[PAPER.seed])
@click.option("--epochs", default=PAPER.max_epochs)
@click.option("--weights", help="As for `pvedge train`; none needs no download.")
@click.option("--backend", "backends", multiple=True, default=["torch", "onnxruntime"], help="To time.")
@click.option("--runs", default=RUNS, help="Timed passes.")
def main(
    data: str,
    transfer: str | None,
    output: Path,
    archs: tuple[str, ...],
    seeds: tuple[int, ...],
    **choices: Any,
) -> None:
    study = Study(output, {"pv_test": data} | ({"pillqc": transfer} if transfer else {}), **choices)
    try:
        study.begin()
        report(study, tuple(dict.fromkeys(archs)), tuple(dict.fromkeys(seeds)))
    except pvedge.PvedgeError as error:
        raise click.ClickException(str(error)) from error


if __name__ == "__main__":
    main()
