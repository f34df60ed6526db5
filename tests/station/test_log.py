import csv
import os
import shutil
import sqlite3
import stat
import tempfile
from contextlib import closing
from datetime import datetime, timedelta, timezone
from pathlib import Path

import pytest

import pvedge
from pvedge.errors import LogError
from tests.station.rig import good, rows, stained

VERSION_1 = Path(__file__).parents[1] / "formats" / "log-1.db"
VERDICTS = ["normal", "defective", "review", "retake", "normal", "review", "defective"]


@pytest.fixture
def old_log(log):
    """Written by the first release. It is never made again: every later release must open it."""
    return Path(shutil.copy(VERSION_1, log))


def execute(path, script):
    with closing(sqlite3.connect(path)) as database:
        database.executescript(script)


def read_csv(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def test_a_log_of_schema_1_opens_whole(old_log):
    with pvedge.InspectionLog(old_log) as opened:
        (records, decisions), summary = zip(*opened.records(), strict=True), opened.summary()
    assert [each.verdict for each in records] == VERDICTS
    assert [each and (each.decision, each.person) for each in decisions if each] == [("reject", "Zoë")]
    assert (records[0].source, records[4].part_id, len(records[6].tablets)) == ("inbox/1.jpg", "=A-17", 4)
    assert all(each.tablets[0].score >= each.review_threshold for each in records if each.verdict == "review")
    assert (summary.parts, summary.tablets, summary.skipped, summary.lots) == (7, 9, 3, ("L1", "L2"))
    assert summary.reviews == {"accepted": 0, "rejected": 1, "undecided": 1}
    assert [each.kind for each in summary.events] == ["source_lost"]


def test_a_station_continues_a_log_of_schema_1(old_log, open_station):
    before, others = rows(old_log, "*"), [rows(old_log, "*", table) for table in ("decisions", "events")]
    with pvedge.InspectionLog(old_log) as opened:
        old = list(opened.records())
        record = open_station().submit(b"").result()
        assert list(opened.records()) == [*old, (record, None)]
        assert opened.summary().causes == {"unreadable": 1}
    assert (record.id, {each.cause for each, _ in old}) == (8, {None})
    assert rows(old_log, "*")[:7] == [(*row, None) for row in before]
    assert [rows(old_log, "*", "decisions"), rows(old_log, "*", "events")[:-1]] == others


def test_an_upgraded_log_has_the_schema_of_a_new_one(old_log, taught_model):
    schemas = []
    for path in (old_log, old_log.with_name("new.db")):
        pvedge.Station(taught_model, path).close()
        with closing(sqlite3.connect(path)) as database:
            schemas.append(database.execute("SELECT sql FROM sqlite_master ORDER BY name").fetchall())
    assert schemas[0] == schemas[1]


def test_an_upgrade_that_fails_leaves_the_log_as_it_was(old_log, open_station):
    execute(old_log, "CREATE TABLE last_picture (in_the_way)")
    before = rows(old_log, "*")
    with pytest.raises(LogError, match="cannot upgrade"):
        open_station()
    assert rows(old_log, "*") == before


@pytest.mark.parametrize("folder_mode", [0o555, 0o777])
def test_a_read_only_log_of_schema_1_is_read_and_nothing_is_left_beside_it(folder_mode):
    open_log, is_root = pvedge.InspectionLog, os.geteuid() == 0
    with tempfile.TemporaryDirectory() as folder:
        path = Path(shutil.copy(VERSION_1, folder))
        path.chmod(0o444)
        path.parent.chmod(folder_mode)
        if is_root:  # Permissions do not bind root.
            os.setresuid(65534, 65534, 0)
        try:
            with open_log(path) as opened:
                verdicts, summary = [record.verdict for record, _ in opened.records()], opened.summary()
        finally:
            if is_root:
                os.setresuid(0, 0, 0)
        assert (verdicts, summary.parts, summary.causes) == (VERDICTS, 7, {})
        assert list(path.parent.iterdir()) == [path]


def test_a_new_log_is_private_and_an_old_one_keeps_its_readers(old_log, taught_model):
    old_log.chmod(0o644)
    for path, mode in ((old_log, 0o644), (old_log.with_name("new.db"), 0o600)):
        with pvedge.Station(taught_model, path):
            assert {stat.S_IMODE(Path(f"{path}{end}").stat().st_mode) for end in ("", "-wal")} == {mode}


def test_causes_are_in_every_view_of_the_log(run_cli, open_station, log, tmp_path):
    with open_station() as station:
        for source in (good(), stained(), b"", b""):
            station.submit(source)
    defect = station.records[1].result.cause
    causes = [None, defect, "unreadable", "unreadable"]
    listed = run_cli("log", log, "--list", "--json", "--csv", tmp_path / "log.csv").json
    assert [each["cause"] for each in listed] == causes
    assert [tablet["cause"] for each in listed for tablet in each["tablets"]] == causes[:2]
    assert [each["cause"] or None for each in read_csv(tmp_path / "log.csv")] == causes
    assert run_cli("log", log, "--json").json[0]["causes"] == {"unreadable": 2, defect: 1}
    assert f"2 unreadable, 1 {defect}" in run_cli("log", log).stdout
    assert f"[{defect}]" in run_cli("log", log, "--list").stdout


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda path: execute(path, "PRAGMA user_version = 3"), "upgrade"),
        (lambda path: path.unlink() or execute(path, "CREATE TABLE inspections (id)"), "another program"),
        (
            lambda path: path.unlink() or execute(path, "PRAGMA journal_mode = WAL; CREATE TABLE t (a)"),
            "another",
        ),
        (lambda path: path.write_bytes(good()), "not a pvedge log"),
        (lambda path: path.write_bytes(b"\n"), "not a pvedge log"),
        (lambda path: path.write_bytes(path.read_bytes()[:5000]), "damaged"),
    ],
)
def test_any_other_file_is_refused_untouched(old_log, open_station, spoil, cause):
    spoil(old_log)
    before = old_log.read_bytes()
    for opening in (open_station, lambda: pvedge.InspectionLog(old_log)):
        with pytest.raises(LogError, match=cause):
            opening()
    assert old_log.read_bytes() == before
    assert list(old_log.parent.iterdir()) == [old_log]


def test_a_missing_log_is_not_made_by_reading_it(run_cli, log):
    assert (run_cli("log", log).status, log.exists()) == (2, False)


def test_a_period_or_a_lot_is_summarised(run_cli, old_log):
    middle = rows(old_log, "time")[4][0]
    elsewhere = datetime.fromisoformat(middle[:-1] + "+00:00").astimezone(timezone(timedelta(hours=9)))
    selections = (["--lot", "L1"], ["--until", middle], ["--since", elsewhere.isoformat()], ["--lot", "none"])
    assert [run_cli("log", old_log, "--json", *each).json[0]["parts"] for each in selections] == [4, 4, 3, 0]
    shown = run_cli("log", old_log, "--lot", "L2").stdout
    assert all(text in shown for text in ("3, with 6 tablets", "33.33%", "1 undecided", "3 live frames"))


def test_an_age_counts_back_from_now(run_cli, open_station, log):
    open_station().submit(good()).result()
    assert [run_cli("log", log, "--json", end, "1h").json[0]["parts"] for end in ("--since", "--until")] == [
        1,
        0,
    ]


def test_a_decision_is_added_beside_the_record_and_the_latest_stands(run_cli, old_log):
    before = rows(old_log, "*")
    assert [each["id"] for each in run_cli("log", old_log, "--undecided", "--json").json] == [6]
    for decision in ("reject", "accept"):
        assert run_cli("log", old_log, "--decide", 6, decision, "--by", "Ana", "--note", "dust").status == 0
    assert rows(old_log, "*") == before
    assert rows(old_log, "inspection_id, decision", "decisions")[-2:] == [(6, "reject"), (6, "accept")]
    assert not run_cli("log", old_log, "--undecided").stdout
    assert "accepted by Ana (dust)" in run_cli("log", old_log, "--list").stdout


def test_the_spreadsheet_has_each_record_with_its_decision_and_no_formula(run_cli, old_log, tmp_path):
    assert run_cli("log", old_log, "--csv", tmp_path / "log.csv").status == 0
    lines = read_csv(tmp_path / "log.csv")
    assert [each["verdict"] for each in lines] == VERDICTS
    assert (lines[2]["decision"], lines[2]["decided_by"], lines[4]["part_id"]) == ("reject", "Zoë", "'=A-17")
    assert float(lines[6]["score"]) == pytest.approx(max(map(float, lines[6]["scores"].split())))
    assert (lines[6]["tablets"], len(lines[6]["scores"].split())) == ("4", 4)


@pytest.mark.parametrize(
    "args",
    [
        ["--decide", 2, "accept"],
        ["--decide", 10**30, "accept"],
        ["--decide", 6, "accept", "--lot", "L1"],
        ["--by", "Ana"],
        ["--since", "last week"],
        ["--since", "9999999999w"],
        ["--since", "2027-02-01", "--until", "2027-01-01"],
        ["--csv", "line.db"],
    ],
)
def test_a_wrong_call_is_one_line_and_changes_nothing(run_cli, old_log, args, monkeypatch):
    monkeypatch.chdir(old_log.parent)
    run = run_cli("log", old_log, *args)
    assert (run.status, run.stdout, run.stderr.count("\n")) == (2, "", 1)
    assert old_log.read_bytes() == VERSION_1.read_bytes()


def test_a_barcode_with_a_nul_is_exported_whole(open_station, log, tmp_path):
    open_station().submit(good(), "A\0B").result()
    with pvedge.InspectionLog(log) as opened:
        opened.write_csv(tmp_path / "out.csv")
    assert read_csv(tmp_path / "out.csv")[0]["part_id"] == r"A\x00B"
