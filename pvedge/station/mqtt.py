"""Publishing to an MQTT broker. The log is a transactional outbox, so an outage loses nothing."""

import hashlib
import json
import os
import re
import ssl
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import quote, unquote, urlsplit

from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion

from pvedge._internal.files import StrPath
from pvedge.errors import LogError, PvedgeError, first_line
from pvedge.station.addresses import without_credentials
from pvedge.station.database import log_errors, open_log, row_record
from pvedge.station.records import RECORD_COLUMNS, Event, StationStatus

_PORTS = {"mqtt": 1883, "mqtts": 8883}

_TABLES = {"results": "inspections", "events": "events"}
_BATCH = 100

HEARTBEAT_S = 5.0
_KEEPALIVE_S = 15
_MAX_RETRY_S = 5
_FLUSH_TIMEOUT_S = 5.0


@dataclass(frozen=True, kw_only=True)
class Broker:
    host: str
    port: int
    topic: str
    username: str | None = field(repr=False)
    password: str | None = field(repr=False)
    tls: ssl.SSLContext | None

    @property
    def name(self) -> str:
        return f"{self.host}:{self.port}/{self.topic}"

    @classmethod
    def parse(cls, address: str, station: str) -> "Broker":
        """Parse `mqtt[s]://HOST[:PORT][/TOPIC]`, with defaults from the PVEDGE_MQTT_* variables."""
        try:
            url = urlsplit(address if "://" in address else f"mqtt://{address}")
            port = url.port or _PORTS[url.scheme]
            # An `@` after the host is the end of a password with a `/`, `?` or `#` in it.
            if url.scheme not in _PORTS or not url.hostname or "@" in url.path or url.query or url.fragment:
                raise ValueError
            url.hostname.encode("idna")
        except (ValueError, KeyError):
            raise PvedgeError(
                f"{without_credentials(address)} is no broker's address: give mqtt[s]://HOST[:PORT][/TOPIC], "
                "with credentials in PVEDGE_MQTT_USERNAME and PVEDGE_MQTT_PASSWORD"
            ) from None
        # Escape the station's name, so that it is one topic level and `pvedge/+/results` matches.
        level = re.sub("[/+#%]", lambda match: quote(match[0], safe=""), station)
        topic = unquote(url.path).strip("/") or f"pvedge/{level}"
        if re.search(r"[+#]|^\$", topic) or not topic.isprintable():
            raise PvedgeError(f"{topic!r} cannot be an MQTT topic: leave out +, #, $ and control characters")
        tls = _tls(required=url.scheme == "mqtts")
        return cls(
            host=url.hostname,
            port=_PORTS["mqtts"] if tls and not url.port else port,
            topic=topic,
            username=unquote(url.username) if url.username else _setting("USERNAME"),
            password=unquote(url.password) if url.password else _setting("PASSWORD"),
            tls=tls,
        )


def _setting(name: str) -> str | None:
    return os.environ.get(f"PVEDGE_MQTT_{name}") or None


def _tls(*, required: bool) -> ssl.SSLContext | None:
    """The TLS context, if any. Setting a certificate turns TLS on even for an `mqtt://` address."""
    authority, certificate = _setting("CA"), _setting("CERT")
    if not (required or authority or certificate):
        return None
    try:
        context = ssl.create_default_context(cafile=authority)
        if certificate:
            context.load_cert_chain(certificate, _setting("KEY"), password="")  # Never ask at the terminal.
    except OSError as error:
        raise PvedgeError(
            f"cannot load the TLS files ({first_line(error)}): "
            "check PVEDGE_MQTT_CA, PVEDGE_MQTT_CERT and PVEDGE_MQTT_KEY"
        ) from error
    return context


class Outbox:
    """The rows that a broker has not acknowledged yet. A broker new to the log gets only later rows."""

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


class Publisher:
    """Sends the log's new rows at least once and in order, and the station's status."""

    def __init__(
        self,
        broker: Broker,
        log: StrPath,
        status: Callable[[], StationStatus],
        report: Callable[[Event], None],
    ) -> None:
        self._broker, self._status, self._report = broker, status, report
        self._outbox = Outbox(log, broker.name)
        self._changed = threading.Condition()
        self._connected: bool | None = None
        self._acknowledged: set[int] = set()
        self._has_new_rows = True
        self._next_heartbeat = 0.0
        self._flush_deadline: float | None = None
        self._client = self._new_client()
        self._client.connect_async(broker.host, broker.port, _KEEPALIVE_S)
        self._client.loop_start()
        self._thread = threading.Thread(target=self._run, name="pvedge-mqtt", daemon=True)
        self._thread.start()

    def wake(self) -> None:
        """Signal that the log has new rows."""
        with self._changed:
            self._has_new_rows = True
            self._changed.notify_all()

    def close(self) -> None:
        """Send what is left, for as long as the broker keeps answering. The rest goes at the next start."""
        self._flush_deadline = time.monotonic() + _FLUSH_TIMEOUT_S
        self.wake()
        self._thread.join()
        self._client.disconnect()
        self._client.loop_stop()
        self._outbox.close()

    def _new_client(self) -> Client:
        broker = self._broker
        # A stable id takes over a dead connection, whose last will would otherwise be published late.
        identity = f"pvedge{hashlib.sha256(broker.topic.encode()).hexdigest()[:16]}"
        client = Client(CallbackAPIVersion.VERSION2, identity)
        if broker.username is not None:
            client.username_pw_set(broker.username, broker.password)
        if broker.tls:
            client.tls_set_context(broker.tls)
        will = {"station": self._status().station, "state": "lost"}
        client.will_set(f"{broker.topic}/status", json.dumps(will), qos=1, retain=True)
        client.reconnect_delay_set(1, _MAX_RETRY_S)
        client.on_connect = lambda _c, _u, _f, code, _p: self._set_state(
            str(code) if code.is_failure else None
        )
        client.on_connect_fail = lambda *_: self._set_state(_connection_error())
        client.on_disconnect = lambda *_: self._set_state("the connection was closed")
        client.on_publish = lambda _c, _u, number, *_: self._acknowledge(number)
        return client

    def _set_state(self, fault: str | None) -> None:
        with self._changed:
            before, self._connected = self._connected, fault is None
            self._next_heartbeat = 0.0
            self._changed.notify_all()
        name = self._broker.name
        if fault and before is not False:
            self._report(Event("broker_lost", f"cannot reach {name} ({fault}): results wait in the log"))
        elif not fault and before is False:
            self._report(Event("broker_back", f"{name} is back"))

    def _acknowledge(self, number: int) -> None:
        with self._changed:
            self._acknowledged.add(number)
            self._changed.notify_all()

    def _run(self) -> None:
        while self._wait(lambda: self._has_new_rows and bool(self._connected)):
            self._has_new_rows = False
            last_round = self._flush_deadline is not None
            with suppress(LogError):  # The recorder meets the same fault, and stops the station.
                while self._send_batch("results") | self._send_batch("events"):
                    pass
            if last_round:
                self._send([("status", self._status().to_json())])
                return

    def _send_batch(self, stream: str) -> bool:
        messages = self._outbox.unsent(stream, self._status().last_id)
        if not (messages and self._send([(stream, each) for each in messages])):
            return False
        self._outbox.sent(stream, messages[-1]["id"])
        if self._flush_deadline:
            self._flush_deadline = time.monotonic() + _FLUSH_TIMEOUT_S
        return True

    def _send(self, messages: list[tuple[str, dict[str, Any]]]) -> bool:
        """Whether the broker acknowledged them all. paho sends them again after a reconnection."""
        self._acknowledged.clear()
        numbers = {self._publish(topic, fields, qos=1) for topic, fields in messages}
        return self._wait(lambda: numbers <= self._acknowledged)

    def _publish(self, topic: str, fields: dict[str, Any], qos: int) -> int:
        retain = topic == "status"
        return self._client.publish(f"{self._broker.topic}/{topic}", json.dumps(fields), qos, retain).mid

    def _wait(self, done: Callable[[], bool]) -> bool:
        """Wait for `done`, sending heartbeats. False once the station is closing and the broker is gone."""
        while True:
            now = time.monotonic()
            if self._connected and now >= self._next_heartbeat:
                self._next_heartbeat = now + HEARTBEAT_S
                self._publish("status", self._status().to_json(), qos=0)
            with self._changed:
                if done():
                    return True
                if self._flush_deadline and (self._connected is False or now > self._flush_deadline):
                    return False
                self._changed.wait(min(HEARTBEAT_S, 1))


def _connection_error() -> str:
    """The exception being handled: paho calls back from its `except` block, but does not pass it."""
    error = sys.exc_info()[1]
    return first_line(error) if error else "no connection"
