"""The station's long runs, on drawn tablets and on Linux. Each prints its figures as JSON.

python benchmarks/station.py throughput|memory|kills|drift|scale
"""

import argparse
import hashlib
import io
import json
import os
import random
import sqlite3
import subprocess
import sys
import tempfile
import threading
import time
from collections import Counter, deque
from collections.abc import Callable
from contextlib import closing
from itertools import cycle, islice
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

import pvedge
from pvedge.bench import time_interleaved
from pvedge.imaging import Pixels
from pvedge.station.monitors import DriftMonitor
from pvedge.synthetic import PRODUCTS, tablet_photo

Figures = dict[str, Any]

AHEAD = 32  # The most parts that the memory run has in flight.


def drawn(seed: int, defect: str | None = None, size: tuple[int, int] = (160, 120)) -> Pixels:
    return tablet_photo(PRODUCTS["oval"], seed, defect=defect, size=size, length_px=0.55 * size[0]).pixels


def jpeg(pixels: Pixels) -> bytes:
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, "JPEG", quality=92)
    return file.getvalue()


def line_photos(count: int = 40) -> list[bytes]:
    """One in ten is chipped."""
    return [jpeg(drawn(1000 + seed, None if seed % 10 else "chip")) for seed in range(count)]


def line_model(work: Path) -> Path:
    pvedge.teach([jpeg(drawn(seed)) for seed in range(20)], work / "oval.pvedge")
    return work / "oval.pvedge"


def fill(folder: Path, photos: list[bytes], count: int) -> None:
    folder.mkdir()
    for number, photo in enumerate(islice(cycle(photos), count)):
        (folder / f"{number:06}.jpg").write_bytes(photo)


def command(*args: object) -> list[str]:
    return [sys.executable, "-m", "pvedge", *map(str, args)]


def throughput(work: Path, rounds: int = 7) -> Figures:
    """A station's pace as a share of `inspect_many`'s, on the same photos. One in ten is chipped."""
    frames = [drawn(seed, None if seed < 9 else "chip", (640, 480)) for seed in range(10)]
    large = [jpeg(np.array(Image.fromarray(each).resize((4000, 3000)))) for each in frames]
    pvedge.teach(frames[:-1], work / "frames.pvedge")
    pvedge.teach(large[:-1], work / "large.pvedge")
    fill(work / "small", line_photos(), 300)
    fill(work / "large", large, 50)
    return {
        "160 x 120 JPEG files": _pace(line_model(work), work, work / "small", rounds),
        "640 x 480 arrays": _pace(work / "frames.pvedge", work, frames * 15, rounds),
        "12 MP JPEG files": _pace(work / "large.pvedge", work, work / "large", rounds),
    }


def _pace(model: Path, work: Path, sources: Path | list[Pixels], rounds: int) -> Figures:
    """A log takes each file once, so each round has a station of its own. All are warmed up."""
    logs = [Path(tempfile.mkdtemp(dir=work), "log.db") for _ in range(rounds + 1)]
    stations = [pvedge.Station(model, log, on_event=lambda _: None) for log in logs]
    unused, inspector = iter(stations), stations[0].inspector
    warmup = [drawn(seed) for seed in range(4)]  # All different: a repeated picture is a retake.
    for station in stations:
        [station.submit(frame) for frame in warmup][-1].result()

    def run_station() -> None:
        station = next(unused)
        if isinstance(sources, Path):
            station.watch(sources, once=True)
        else:
            [station.submit(frame) for frame in sources][-1].result()

    jobs = {"station": run_station, "inspect_many": lambda: deque(inspector.inspect_many(sources), 0)}
    times, _ = time_interleaved(jobs, warmup=1, runs=rounds, turn=1)
    parts = sum(stations[0].status().counts.values()) - len(warmup)
    for station in stations:
        station.close()
    rates = {f"{name}_per_s": round(parts * 1000 / each.median_ms, 1) for name, each in times.items()}
    return rates | {"share": round(times["inspect_many"].median_ms / times["station"].median_ms, 3)}


def memory(work: Path, frames: int = 100_000, mqtt: str | None = None) -> Figures:
    """Half of the frames are submitted, and half are renamed into a watched folder and left there."""
    close_ups = (
        tablet_photo(
            PRODUCTS["oval"], seed, defect="chip" if seed >= 36 else None, size=(64, 64), length_px=54
        )
        for seed in range(40)
    )
    photos, inbox, samples = [jpeg(each.pixels) for each in close_ups], work / "inbox", []
    pvedge.teach(photos[:20], work / "close-ups.pvedge", cropped=True)
    arrays, slots = [pvedge.read_image(photo) for photo in photos], threading.Semaphore(AHEAD)
    inbox.mkdir()
    options: dict[str, Any] = {"on_result": lambda _: slots.release(), "keep_mb": 5, "mqtt": mqtt}
    with pvedge.Station(work / "close-ups.pvedge", work / "log.db", cropped=True, **options) as station:
        watcher = threading.Thread(target=station.watch, args=(inbox,))
        watcher.start()
        for number in range(1, frames + 1):
            slots.acquire()
            if number % 2:
                station.submit(arrays[(number // 2 + 20) % len(arrays)], part_id=number)
            else:
                (inbox / "next.tmp").write_bytes(photos[number // 2 % len(photos)])
                (inbox / "next.tmp").rename(inbox / f"{number}.jpg")
            if number % (frames // 10) == 0:
                for _ in range(AHEAD):
                    slots.acquire()
                samples.append((_resident_mb(), len(os.listdir("/proc/self/fd"))))  # noqa: PTH208
                slots.release(AHEAD)
        station.stop()
        watcher.join()
    resident_mb, descriptors = zip(*samples, strict=True)
    return {
        "records": sum(station.status().counts.values()),
        "resident_mb_at_each_tenth": resident_mb,
        "growth": round(max(resident_mb) / resident_mb[0] - 1, 4),
        "descriptors": descriptors,
    }


def _resident_mb() -> float:
    return round(int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE") / 1e6, 1)


def kills(work: Path, count: int = 50) -> Figures:
    """Each run is killed at a random moment: most while they inspect, and one in five while it starts."""
    rng, photos, inbox, log = random.Random(0), line_photos(), work / "inbox", work / "log.db"
    watch = command("watch", line_model(work), inbox, "--log", log, "--json")
    written: dict[Path, bytes] = {}
    announced: list[dict[str, Any]] = []
    inbox.mkdir()
    for run in range(count):
        for number in range(40):
            written[inbox / f"{run}-{number}.jpg"] = photo = rng.choice(photos)
            (inbox / f"{run}-{number}.jpg").write_bytes(photo)
        with subprocess.Popen(watch, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, bufsize=0) as process:
            assert process.stdout
            lines = [process.stdout.readline() for _ in range(rng.randint(1, 10) if run % 5 else 0)]
            time.sleep(rng.uniform(0, 0.12 if lines else 1.0))
            process.kill()
            lines += process.stdout.readlines()
        announced += [json.loads(line) for line in lines if line.endswith(b"\n")]
    last = subprocess.run([*watch, "--once"], capture_output=True)
    announced += map(json.loads, last.stdout.splitlines())
    with closing(sqlite3.connect(log)) as database:
        rows = database.execute("SELECT id, source, verdict, image_sha256 FROM inspections").fetchall()
        (integrity,) = database.execute("PRAGMA integrity_check").fetchone()
    said = [(each["id"], each["source"], each["verdict"], each["image_sha256"]) for each in announced]
    files = {(str(path), hashlib.sha256(photo).hexdigest()) for path, photo in written.items()}
    return {
        "kills": count,
        "files": len(files),
        "announced_and_lost": len(set(said) - set(rows)),
        "announced_twice": len(said) - len({each[1] for each in said}),
        "files_without_a_row": len(files - {(source, sha256) for _, source, _, sha256 in rows}),
        "rows_doubled": len(rows) - len({each[1] for each in rows}),
        "logged_but_never_announced": len(set(rows) - set(said)),
        "integrity": integrity,
    }


def drift(work: Path, parts: int = 10_000) -> Figures:
    """Every steady part is drawn anew, and one in twenty is chipped. Then the lamp loses a quarter."""
    dimmed = (np.arange(256) * 0.75 ** (1 / 2.2)).round().astype(np.uint8)
    events = []
    with pvedge.Inspector(line_model(work)) as inspector:
        watch, verdicts = DriftMonitor(inspector.manifest.baseline, print), Counter[str]()
        steady = (jpeg(drawn(5000 + seed, None if seed % 20 else "chip")) for seed in range(parts))
        for result in inspector.inspect_many(steady):
            events += watch.observe(result.tablets)
            verdicts[result.verdict] += 1
        results = inspector.inspect_many(jpeg(dimmed[drawn(100 + seed)]) for seed in range(200))
        alarmed = (
            number
            for number, result in enumerate(results, 1)
            if watch.observe(result.tablets) and "brightness" in watch.alarms
        )
        return {
            "steady": verdicts,
            "steady_alarms": [event.message for event in events],
            "dimmed_parts_until_alarm": next(alarmed, None),
        }


def scale(work: Path, files: int = 10_000, old_files: int = 100_000, rows: int = 1_000_000) -> Figures:
    """CPU seconds of whole commands. The old files are empty, which makes their first run quick."""

    def seconds(*args: object) -> float:
        started = sum(os.times()[2:4])
        subprocess.run(command(*args), stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        return round(sum(os.times()[2:4]) - started, 2)

    figures, model = {}, line_model(work)
    for count, photos in ((1, line_photos()), (files, line_photos()), (old_files, [b""])):
        fill(work / str(count), photos, count)
        watch = ("watch", model, work / str(count), "--log", work / f"{count}.db")
        figures[f"{count} files"] = {
            "once_s": seconds(*watch, "--once"),
            "again_s": seconds(*watch, "--once"),
        }
    figures[f"{old_files} files"]["idle_share_of_a_core"] = _idle_share(watch)
    log = work / f"{files}.db"
    with closing(sqlite3.connect(log)) as database, database:
        columns = ", ".join(
            each[1] for each in database.execute("PRAGMA table_info(inspections)").fetchall()[1:]
        )
        for _ in range(rows // files - 1):
            database.execute(
                f"INSERT INTO inspections ({columns}) SELECT {columns} FROM inspections LIMIT {files}"
            )
    figures["1 row"] = {"summary_s": seconds("log", work / "1.db")}
    figures[f"{rows} rows"] = {
        "mb": round(log.stat().st_size / 1e6),
        "summary_s": seconds("log", log),
        "empty_period_s": seconds("log", log, "--until", "1w"),
        "csv_s": seconds("log", log, "--csv", work / "log.csv"),
    }
    return figures


def _idle_share(watch: tuple[object, ...], span_s: float = 120) -> float:
    with subprocess.Popen(command(*watch), stderr=subprocess.DEVNULL) as process:
        ticks = []
        for pause_s in (10, span_s):
            time.sleep(pause_s)
            ticks.append(sum(map(int, Path(f"/proc/{process.pid}/stat").read_text().split()[13:15])))
        process.terminate()
    return round((ticks[1] - ticks[0]) / os.sysconf("SC_CLK_TCK") / span_s, 4)


def main() -> None:
    jobs: list[Callable[..., Figures]] = [throughput, memory, kills, drift, scale]
    runs = {run.__name__: run for run in jobs}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run", choices=runs)
    parser.add_argument("--mqtt", help="a broker for the memory run to publish to")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        work, options = Path(folder), {"mqtt": args.mqtt} if args.mqtt else {}
        print(json.dumps(runs[args.run](work, **options), indent=1))


if __name__ == "__main__":
    main()
