"""The rows of a log that a broker has not acknowledged yet."""

from typing import Any

from pvedge._internal.files import StrPath
from pvedge.station.database import log_errors, open_log, row_record
from pvedge.station.records import RECORD_COLUMNS

_TABLES = {"results": "inspections", "events": "events"}
_BATCH = 100


class Outbox:
    """A broker that is new to the log gets what comes from now on."""

    def __init__(self, log: StrPath, broker: str) -> None:
        self._log, self._broker = log, broker
        self._connection = open_log(log)
        with log_errors(log, "write"):
            for stream, table in _TABLES.items():
                self._connection.execute(
                    f"INSERT OR IGNORE INTO published SELECT ?, coalesce(max(id), 0) FROM {table}",
                    (f"{broker}/{stream}",),
                )
            # If a power cut takes the latest positions, a few rows are only sent twice.
            self._connection.execute("PRAGMA synchronous = NORMAL")

    def unsent(self, stream: str, last_final_id: int) -> list[dict[str, Any]]:
        """The oldest few messages of `results` or `events`, each with its `id`."""
        oldest = f"id > (SELECT id FROM published WHERE destination = ?) ORDER BY id LIMIT {_BATCH}"
        destination = f"{self._broker}/{stream}"
        with log_errors(self._log, "read"):
            if stream == "results":
                query = f"SELECT {', '.join(RECORD_COLUMNS)} FROM inspections WHERE id <= ? AND {oldest}"
                rows = self._connection.execute(query, (last_final_id, destination)).fetchall()
                return [row_record(row).to_json() for row in rows]
            query = f"SELECT * FROM events WHERE {oldest}"
            cursor = self._connection.execute(query, (destination,))
            names = [column[0] for column in cursor.description]
            return [dict(zip(names, row, strict=True)) for row in cursor.fetchall()]

    def sent(self, stream: str, last_id: int) -> None:
        with log_errors(self._log, "write"):
            query = "UPDATE published SET id = ? WHERE destination = ?"
            self._connection.execute(query, (last_id, f"{self._broker}/{stream}"))

    def close(self) -> None:
        self._connection.close()
