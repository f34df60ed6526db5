"""What a phone's installer and runtime would insist on, read off the APK itself."""

import re
import struct
import zipfile
from pathlib import Path

import pytest

from export.android.toolchain import compile_dex, compile_java, run
from pvedge.locating.measures import embedded_measures_graph
from pvedge.model import load_model

MANUAL = Path(__file__).parents[2] / "docs/android.md"
FIRST_PROGRAM = Path(__file__).with_name("FirstProgram.java")
PAGE_BYTES = 16384
MACHINES = {"arm64-v8a": 183, "x86_64": 62}
LIBRARIES = ("libonnxruntime.so", "libonnxruntime4j_jni.so")
NEWER_API = "ApiModelOutline"


@pytest.fixture(scope="module")
def archive(build):
    with zipfile.ZipFile(build.apk) as opened:
        yield opened


@pytest.fixture(scope="module")
def classes(build):
    """The disassembly of each class, by its name. dexdump verifies the file first."""
    listings = run("dexdump", "-d", build.apk).split("Class descriptor  : 'L")[1:]
    return {listing.partition(";")[0]: listing for listing in listings}


def ours(classes):
    return {name: code for name, code in classes.items() if name.startswith("org/pvedge/")}


def test_it_is_signed(build):
    assert "(APK Signature Scheme v3): true" in run("apksigner", "verify", "--verbose", build.apk)


def test_what_android_maps_is_stored_on_16_kb_pages(build, archive):
    run("zipalign", "-c", PAGE_BYTES, build.apk)
    mapped = [entry for entry in archive.infolist() if entry.filename.endswith((".so", ".arsc"))]
    assert [entry.compress_type for entry in mapped] == [zipfile.ZIP_STORED] * 5


@pytest.mark.parametrize("abi", MACHINES)
@pytest.mark.parametrize("library", LIBRARIES)
def test_each_native_library_is_for_its_processor_and_for_16_kb_pages(abi, library, archive):
    with archive.open(f"lib/{abi}/{library}") as file:
        elf = file.read(4096)
    machine, table, entry_bytes, count = struct.unpack_from("<18xH12xQ14xHH", elf)
    segments = [struct.unpack_from("<I44xQ", elf, table + index * entry_bytes) for index in range(count)]
    assert machine == MACHINES[abi]
    assert {alignment % PAGE_BYTES for kind, alignment in segments if kind == 1} == {0}


def test_it_holds_the_model(archive, taught_model, tmp_path):
    inside = load_model(archive.extract("assets/model.pvedge", tmp_path))
    assert inside.digest == load_model(taught_model).digest


def test_it_holds_the_measures_graph_that_format_1_needs(archive):
    assert archive.read("org/pvedge/locating/measures.onnx") == embedded_measures_graph()


def test_it_asks_for_the_camera_alone_and_starts_no_telemetry(build):
    badging = run("aapt", "dump", "badging", build.apk)
    assert re.findall(r"uses-permission: name='(.*?)'", badging) == ["android.permission.CAMERA"]
    assert "sdkVersion:'29'" in badging and "targetSdkVersion:'36'" in badging
    assert "launchable-activity: name='org.pvedge.app.camera.CameraActivity'" in badging
    assert "E: provider" not in run("aapt", "dump", "xmltree", build.apk, "AndroidManifest.xml")


def test_no_call_needs_a_bootstrap_method(classes):
    assert len(ours(classes)) > 50
    assert not [name for name, code in classes.items() if re.search("invoke-(custom|polymorphic)", code)]


def test_every_class_that_is_used_exists(build, classes):
    with zipfile.ZipFile(build.framework) as framework:
        known = {name.removesuffix(".class") for name in framework.namelist()} | classes.keys()
    used = {name for code in classes.values() for name in re.findall(r"\bL((?:\w+/)+[\w$-]+);", code)}
    declared = re.findall(r'<(?:activity|application) [^>]*?name="\.(.*?)"', build.manifest.read_text())
    used |= {"org/pvedge/app/" + name.replace(".", "/") for name in declared}
    assert "ai/onnxruntime/OrtSession" in used and len(declared) == 4
    # The framework's jar lacks Java's own classes, which the next test covers.
    assert not {name for name in used - known if not name.startswith(("java/", "javax/"))}
    assert not {name for name in used if name.startswith(("java/lang/Record", "java/lang/runtime/"))}


def test_no_java_api_is_newer_than_the_oldest_android(classes):
    assert not [name for name, code in ours(classes).items() if NEWER_API in code]


def test_a_newer_java_api_would_show(build, tmp_path):
    source = tmp_path / "Late.java"
    source.write_text("class Late { Object since14() { return java.util.stream.Stream.empty().toList(); } }")
    compile_java([source], [], tmp_path)
    dex = compile_dex([source.with_suffix(".class")], build.r8, build.framework, "29", tmp_path)
    assert NEWER_API in run("dexdump", dex)


def test_the_manuals_example_compiles_against_the_library(build, tmp_path):
    (example,) = re.findall(r"```java\n(.*?)```", MANUAL.read_text(encoding="utf-8"), re.DOTALL)
    (tmp_path / "Check.java").write_text(example)
    compile_java([tmp_path / "Check.java"], [build.framework, build.classes], tmp_path)
    assert (tmp_path / "Check.class").exists()


def test_a_program_from_before_there_were_causes_still_compiles(build, tmp_path):
    compile_java([FIRST_PROGRAM], [build.framework, build.classes], tmp_path)
    assert (tmp_path / "FirstProgram.class").exists()
