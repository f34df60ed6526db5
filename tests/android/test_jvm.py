"""Runs the JUnit tests in java/ on the app's own classes and APK: under Robolectric, with ONNX Runtime.

PVEDGE_SCREENSHOTS names a folder for renderings of the screens.
"""

import os
import re
import subprocess
from pathlib import Path

import pytest

import pvedge
from export.android.apk import NAMESPACE
from export.android.toolchain import QUICK_JVM, as_jar, classpath, compile_java, fetch
from export.android.vectors import write_vectors
from tests.android.files import (
    write_200_mp,
    write_all,
    write_heif_photos,
    write_model_that_fails_on_pale,
    write_odd_models,
    write_odd_photos,
    write_strict_model,
    write_wide_colour,
)
from tests.android.pages import write_pages
from tests.android.rigs import write_rigs
from tests.android.scenes import write_scenes

JAVA = Path(__file__).with_name("java")
FORMAT_1 = sorted((Path(__file__).parents[1] / "formats").glob("*-1.pvedge"))
TESTS = [
    (".".join(path.relative_to(JAVA).with_suffix("").parts), method)
    for path in sorted(JAVA.rglob("*Test.java"))
    for method in re.findall(r"@Test\b.*?public void (\w+)", path.read_text(), re.DOTALL)
]
OPENED = ("lang", "util", "io", "nio", "net", "security", "text")
JVM_OPTIONS = (
    *QUICK_JVM,
    "-Xmx600m",  # Under the 800 MB of a 200 MP photo, which must stay off the heap.
    *(f"--add-opens=java.base/java.{package}=ALL-UNNAMED" for package in OPENED),
    "--add-opens=java.base/jdk.internal.access=ALL-UNNAMED",
)


@pytest.fixture(scope="module")
def inputs(build, taught_model, trained_model, dataset, tmp_path_factory):
    folder = tmp_path_factory.mktemp("inputs")
    models = [taught_model, trained_model]
    for precision in ("fp16", "int8"):
        output = folder / f"{precision}.pvedge"
        models.append(
            pvedge.export_model(trained_model, "onnx", output, precision=precision, data=dataset).path
        )
    models += [*FORMAT_1, write_model_that_fails_on_pale(folder / "faulty.pvedge", taught_model)]
    models.append(write_strict_model(folder / "strict.pvedge", taught_model))
    write_vectors(models, write_scenes(folder / "scenes"), folder / "vectors", *write_rigs(folder / "rigs"))
    write_wide_colour(folder / "wide-colour", taught_model)
    write_200_mp(folder / "200-mp.jpg")
    write_odd_photos(folder / "photos")
    write_pages(folder / "pages")
    write_heif_photos(folder / "heif")
    write_odd_models(folder / "models", trained_model)
    write_all(folder / "format-1", {path.name: path.read_bytes() for path in FORMAT_1})
    return folder


@pytest.fixture(scope="module")
def report(build, inputs, tmp_path_factory):
    """JUnit's output. One JVM runs every test, since Robolectric takes seconds to start."""
    scratch, libraries = tmp_path_factory.mktemp("jvm"), fetch("tests")
    android = libraries.pop("robolectric:android-all-instrumented")
    jars = [scratch / "classes", build.classes, *(as_jar(path, scratch) for path in libraries.values())]
    # Instrumented classes work only in Robolectric's sandbox, so come last.
    jars += [build.framework, android]
    compile_java(JAVA.rglob("*.java"), jars, jars[0])
    configure_robolectric(jars[0], build)
    properties = {
        "robolectric.dependency.dir": android.parent,
        "robolectric.conscryptMode": "OFF",
        "robolectric.offline": "true",
        "robolectric.graphicsMode": "NATIVE",
        "java.io.tmpdir": scratch,
        "pvedge.inputs": inputs,
        "pvedge.screenshots": Path(os.environ.get("PVEDGE_SCREENSHOTS", scratch)).resolve(),
    }
    command = [
        *("java", *JVM_OPTIONS, *(f"-D{name}={value}" for name, value in properties.items())),
        *("-cp", classpath(jars), "org.junit.runner.JUnitCore", *dict(TESTS)),
    ]
    environment = os.environ | {"ORT_DISABLE_TELEMETRY": "1"}
    # In this folder a graph with external weights would find them.
    done = subprocess.run(
        command, capture_output=True, errors="replace", env=environment, cwd=inputs / "models", timeout=1800
    )
    print(done.stdout)
    assert re.search(rf"^(OK \(|Tests run: ){len(TESTS)}\b", done.stdout, re.MULTILINE), (
        done.stdout + done.stderr
    )
    return done.stdout


def configure_robolectric(classes, build):
    (classes / "robolectric.properties").write_text("sdk=35\nqualifiers=w393dp-h851dp-xhdpi\n")
    (classes / "com/android/tools").mkdir(parents=True)
    (classes / "com/android/tools/test_config.properties").write_text(
        f"android_merged_manifest={build.manifest}\n"
        f"android_resource_apk={build.apk}\n"
        f"android_custom_package={NAMESPACE}\n"
    )


@pytest.mark.parametrize(("suite", "method"), TESTS, ids=[method for _, method in TESTS])
def test_on_the_jvm(suite, method, report):
    failure = re.search(
        rf"^\d+\) {method}\({suite}\)\n(.*?)^(\d+\) |FAILURES)", report, re.DOTALL | re.MULTILINE
    )
    if failure:
        pytest.fail(failure[1], pytrace=False)
