"""Publishing to an MQTT broker. The log is the outbox, so a broker that is down costs nothing."""

import hashlib
import json
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion

from pvedge._internal.files import StrPath
from pvedge.errors import LogError, first_line
from pvedge.station.broker import Broker
from pvedge.station.outbox import Outbox
from pvedge.station.records import Event
from pvedge.station.status import Status

HEARTBEAT_S = 5.0
_KEEPALIVE_S = 15
_LONGEST_RETRY_S = 5
_PARTING_S = 5.0


class Publisher:
    """Sends the log's new rows at least once and in order, and the station's status."""

    def __init__(
        self, broker: Broker, log: StrPath, status: Callable[[], Status], report: Callable[[Event], None]
    ) -> None:
        self._broker, self._status, self._report = broker, status, report
        self._outbox = Outbox(log, broker.name)
        self._changed = threading.Condition()
        self._connected: bool | None = None
        self._acknowledged: set[int] = set()
        self._news = True
        self._next_beat = 0.0
        self._parting_ends: float | None = None
        self._client = self._new_client()
        self._client.connect_async(broker.host, broker.port, _KEEPALIVE_S)
        self._client.loop_start()
        self._thread = threading.Thread(target=self._run, name="pvedge-mqtt", daemon=True)
        self._thread.start()

    def wake(self) -> None:
        """There are new rows."""
        with self._changed:
            self._news = True
            self._changed.notify_all()

    def close(self) -> None:
        """Send what is left, for as long as the broker keeps answering. The rest goes at the next start."""
        self._parting_ends = time.monotonic() + _PARTING_S
        self.wake()
        self._thread.join()
        self._client.disconnect()
        self._client.loop_stop()
        self._outbox.close()

    def _new_client(self) -> Client:
        broker = self._broker
        # The same id replaces a connection that died unnoticed, whose will would otherwise come late.
        identity = f"pvedge{hashlib.sha256(broker.topic.encode()).hexdigest()[:16]}"
        client = Client(CallbackAPIVersion.VERSION2, identity)
        if broker.username is not None:
            client.username_pw_set(broker.username, broker.password)
        if broker.tls:
            client.tls_set_context(broker.tls)
        will = {"station": self._status().station, "state": "lost"}
        client.will_set(f"{broker.topic}/status", json.dumps(will), qos=1, retain=True)
        client.reconnect_delay_set(1, _LONGEST_RETRY_S)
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
            self._next_beat = 0.0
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
        while self._wait(lambda: self._news and bool(self._connected)):
            self._news = False
            last_round = self._parting_ends is not None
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
        if self._parting_ends:
            self._parting_ends = time.monotonic() + _PARTING_S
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
        """Keeps the heartbeat going meanwhile. False once the station is closing and the broker is gone."""
        while True:
            now = time.monotonic()
            if self._connected and now >= self._next_beat:
                self._next_beat = now + HEARTBEAT_S
                self._publish("status", self._status().to_json(), qos=0)
            with self._changed:
                if done():
                    return True
                if self._parting_ends and (self._connected is False or now > self._parting_ends):
                    return False
                self._changed.wait(min(HEARTBEAT_S, 1))


def _connection_error() -> str:
    """paho calls back from its `except` block, and passes nothing on."""
    error = sys.exc_info()[1]
    return first_line(error) if error else "no connection"
