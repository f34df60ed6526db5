import getpass
import json
import shutil
import subprocess
from collections import defaultdict

import pytest
from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion

from pvedge.errors import PvedgeError
from pvedge.station import mqtt
from pvedge.station.mqtt import Broker
from tests.station.rig import Server, free_port, good, process, require, stained, wait_until

MOSQUITTO = shutil.which("mosquitto") or shutil.which("mosquitto", path="/usr/sbin")
PASSWORD = "hunter2/@x"


class Plant:
    """A broker that keeps its sessions over a restart, and a subscriber to everything."""

    def __init__(self, folder, more_settings=""):
        self.port, self.messages = free_port(), defaultdict(list)
        self.address = f"mqtt://127.0.0.1:{self.port}"
        (folder / "mosquitto.conf").write_text(
            f"per_listener_settings true\nuser {getpass.getuser()}\n"
            f"persistence true\npersistence_location {folder}/\n"
            f"listener {self.port} 127.0.0.1\nallow_anonymous true\n{more_settings}"
        )
        self.broker = Server(self.port, [MOSQUITTO, "-c", folder / "mosquitto.conf"])
        self.broker.start()
        self._client, subscribed = Client(CallbackAPIVersion.VERSION2, "plant", clean_session=False), []
        self._client.on_message = lambda _c, _u, got: self.messages[got.topic].append(json.loads(got.payload))
        self._client.on_subscribe = lambda *_: subscribed.append(True)
        self._client.reconnect_delay_set(0.1, 0.1)
        self._client.connect("127.0.0.1", self.port)
        self._client.subscribe("#", qos=1)
        self._client.loop_start()
        wait_until(lambda: subscribed)

    def ids(self, topic="pvedge/press/results"):
        """In order of first arrival: delivery is at least once."""
        return list(dict.fromkeys(each["id"] for each in self.messages[topic]))

    def states(self):
        return [each["state"] for each in self.messages["pvedge/press/status"]]

    def close(self):
        self._client.disconnect()
        self._client.loop_stop()
        self.broker.stop()


@pytest.fixture
def open_plant(tmp_path):
    require(MOSQUITTO, "Mosquitto")
    plants = []
    yield lambda *settings: plants.append(Plant(tmp_path, *settings)) or plants[-1]
    for plant in plants:
        plant.close()


@pytest.fixture
def plant(open_plant):
    return open_plant()


@pytest.fixture
def guarded(open_plant, tmp_path):
    """A second listener, which wants TLS, a client's certificate and a password."""
    key, certificate, passwords, port = (
        tmp_path / "key",
        tmp_path / "cert",
        tmp_path / "passwords",
        free_port(),
    )
    make = "openssl req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256 -subj /CN=plant"
    names = ["-addext", "subjectAltName=IP:127.0.0.1", "-keyout", key, "-out", certificate]
    subprocess.run([*make.split(), *names], check=True, capture_output=True)
    subprocess.run(["mosquitto_passwd", "-c", "-b", passwords, "line", PASSWORD], check=True)
    plant = open_plant(
        f"listener {port} 127.0.0.1\npassword_file {passwords}\nrequire_certificate true\n"
        f"cafile {certificate}\ncertfile {certificate}\nkeyfile {key}\n"
    )
    plant.address = f"mqtts://127.0.0.1:{port}"
    plant.settings = {
        "CA": certificate,
        "CERT": certificate,
        "KEY": key,
        "USERNAME": "line",
        "PASSWORD": PASSWORD,
    }
    return plant


def test_results_events_and_heartbeats_reach_the_plant(open_station, plant, monkeypatch):
    monkeypatch.setattr(mqtt, "HEARTBEAT_S", 0.05)
    with open_station(mqtt=plant.address, name="press") as station:
        wait_until(lambda: plant.states().count("running") >= 3)
        for data in (good(), stained()):
            station.submit(data)
    wait_until(lambda: plant.states()[-1] == "stopped")
    assert plant.messages["pvedge/press/results"] == json.loads(
        json.dumps([r.to_json() for r in station.records])
    )
    assert [each["kind"] for each in plant.messages["pvedge/press/events"]] == ["started", "stopped"]
    assert plant.messages["pvedge/press/status"][-1]["counts"]["defective"] == 1


def test_a_broker_restarted_in_mid_run_stalls_nothing_and_misses_nothing(open_station, plant):
    station = open_station(mqtt=f"{plant.address}/site/line-1")
    for number in range(30):
        station.submit(good()).result()
        if number == 9:
            wait_until(lambda: plant.ids("site/line-1/results"))
            plant.broker.stop()
    wait_until(lambda: station.events[-1].kind == "broker_lost")
    plant.broker.start()
    wait_until(lambda: len(plant.ids("site/line-1/results")) == 30)
    assert plant.ids("site/line-1/results") == list(range(1, 31))
    wait_until(lambda: [each.kind for each in station.events] == ["started", "broker_lost", "broker_back"])


def test_what_a_broker_missed_is_sent_after_the_next_start_but_not_what_came_before_it(open_station, plant):
    with open_station() as station:
        station.submit(good())
    plant.broker.stop()
    with open_station(mqtt=plant.address, name="press") as station:
        for _ in range(120):
            station.submit(b"")
    plant.broker.start()
    open_station(mqtt=plant.address, name="press").close()
    wait_until(lambda: len(plant.ids()) >= 120)
    assert plant.ids() == list(range(2, 122))


def test_a_killed_station_leaves_its_will(taught_model, inbox, log, plant):
    with process("watch", taught_model, inbox, "--log", log, "--mqtt", plant.address, "--name", "press"):
        wait_until(plant.states)
    wait_until(lambda: plant.states()[-1] == "lost")
    assert plant.states()[0] == "running"


@pytest.mark.parametrize(
    ("change", "fault"),
    [({}, None), ({"PASSWORD": f"not {PASSWORD}"}, "Not authorized"), ({"CA": ""}, "verify")],
)
def test_tls_and_credentials_come_from_the_environment(open_station, guarded, monkeypatch, change, fault):
    for name, value in (guarded.settings | change).items():
        monkeypatch.setenv(f"PVEDGE_MQTT_{name}", str(value))
    with open_station(mqtt=guarded.address, name="press") as station:
        station.submit(good()).result()
        wait_until(lambda: guarded.ids() or station.events[-1].kind == "broker_lost")
    assert guarded.ids() == ([] if fault else [1])
    assert any(fault in each.message for each in station.events) if fault else len(station.events) == 2
    assert b"hunter2" not in station.log.read_bytes()


@pytest.mark.parametrize(
    "address",
    [
        "mqtt://",
        "http://u:hunter2@h",
        "mqtt://u:hunter2/x@h",
        "mqtt://u:12/hunter2@h",
        "mqtt://u:hunter2@h:99999",
        "mqtt://h?password=hunter2",
        "mqtt://h/a/+",
    ],
)
def test_a_wrong_address_is_refused_without_its_password(address):
    with pytest.raises(PvedgeError) as caught:
        Broker.parse(address, "press")
    assert "hunter2" not in str(caught.value)


def test_an_address_may_be_short_or_hold_credentials():
    broker = Broker.parse("line:hunter%402@plant", "press")
    assert (broker.name, broker.username, broker.password) == ("plant:1883/pvedge/press", "line", "hunter@2")
    assert "hunter" not in repr(broker)


def test_any_name_is_one_level_of_the_topic():
    assert Broker.parse("plant", "Presse #3/Süd+").topic == "pvedge/Presse %233%2FSüd%2B"
