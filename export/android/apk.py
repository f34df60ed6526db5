"""Builds a signed debug APK from the project that `pvedge export --to android` writes.

python -m export.android.apk MODEL
"""

import argparse
import re
import shutil
import sys
import tempfile
import zipfile
from dataclasses import dataclass
from pathlib import Path
from xml.etree import ElementTree

import pvedge
from export.android.toolchain import as_jar, check_installed, compile_dex, compile_java, fetch, run
from pvedge.deploy.targets.android import RESOURCES

BUILD = Path(__file__).parents[2] / "android-demo" / "build"
NAMESPACE = "org.pvedge.app"
PAGE_BYTES = 16384

_TOOLS_NODE = "{http://schemas.android.com/tools}node"
_DEBUG_PASSWORD = "android"  # That of every Android debug key.


@dataclass(frozen=True)
class ApkBuild:
    """An APK, and what went into it."""

    apk: Path
    manifest: Path
    classes: Path
    framework: Path
    r8: Path


def build_apk(model: Path, apk: Path, scratch: Path) -> ApkBuild:
    """`scratch` is an empty folder. The key is kept beside `apk`, so that a new build installs over it."""
    check_installed()
    project = pvedge.export_model(model, "android", scratch / "project").path
    settings = _settings(project)
    libraries = fetch("apk", onnxRuntime=_onnx_runtime_version(project))
    framework, runtime = libraries["robolectric:android-all"], libraries["onnxruntime:onnxruntime-android"]
    build = ApkBuild(apk, _manifest(project, scratch), scratch / "classes", framework, libraries["tools:r8"])
    unsigned, runtime_jar = scratch / "unsigned.apk", as_jar(runtime, scratch)
    _link_resources(project / "app/src/main", settings, build, unsigned, project / "generated")
    compile_java(project.rglob("*.java"), [framework, runtime_jar], build.classes)
    code = [runtime_jar, *sorted(build.classes.rglob("*.class"))]
    dex = compile_dex(code, build.r8, framework, settings["minSdk"], scratch)
    _add_code(unsigned, dex, runtime, settings["abis"].split(","))
    _add_java_resources(project / RESOURCES, unsigned, build.classes)
    _align_and_sign(unsigned, apk)
    return build


def _settings(project: Path) -> dict[str, str]:
    lines = (project / "gradle.properties").read_text().splitlines()
    return dict(line.removeprefix("pvedge.").split("=", 1) for line in lines if line.startswith("pvedge."))


def _onnx_runtime_version(project: Path) -> str:
    gradle = (project / "pvedge/build.gradle.kts").read_text()
    return str(re.findall(r"onnxruntime-android:([\d.]+)", gradle)[0])


def _manifest(project: Path, scratch: Path) -> Path:
    """The app's manifest as Gradle merges it. All that the libraries would add, it removes."""
    tree = ElementTree.parse(project / "app/src/main/AndroidManifest.xml")
    root = tree.getroot()
    root.set("package", NAMESPACE)
    for element in root.findall(f"*[@{_TOOLS_NODE}='remove']"):
        root.remove(element)
    ElementTree.register_namespace("android", "http://schemas.android.com/apk/res/android")
    tree.write(scratch / "AndroidManifest.xml")
    return scratch / "AndroidManifest.xml"


def _link_resources(
    main: Path, settings: dict[str, str], build: ApkBuild, apk: Path, generated: Path
) -> None:
    compiled = apk.with_name("resources.zip")
    run("aapt2", "compile", "--dir", main / "res", "-o", compiled)
    run(
        *("aapt2", "link", "-I", build.framework, "--manifest", build.manifest, "--debug-mode"),
        *("--rename-manifest-package", settings["applicationId"]),
        *("--min-sdk-version", settings["minSdk"], "--target-sdk-version", settings["targetSdk"]),
        *("--version-code", settings["versionCode"], "--version-name", settings["versionName"]),
        *("-A", main / "assets", "--java", generated, "-o", apk, compiled),
    )


def _add_code(apk: Path, dex: Path, runtime: Path, abis: list[str]) -> None:
    with zipfile.ZipFile(apk, "a") as archive, zipfile.ZipFile(runtime) as library:
        archive.write(dex, dex.name, zipfile.ZIP_DEFLATED)
        for name in library.namelist():
            if name.endswith(".so") and Path(name).parent.name in abis:
                archive.writestr(name.replace("jni/", "lib/", 1), library.read(name))


def _add_java_resources(resources: Path, apk: Path, classes: Path) -> None:
    """A class loader finds them at the APK's root, where Gradle puts them, and beside the classes."""
    shutil.copytree(resources, classes, dirs_exist_ok=True)
    with zipfile.ZipFile(apk, "a") as archive:
        for path in sorted(filter(Path.is_file, resources.rglob("*"))):
            archive.write(path, path.relative_to(resources))


def _align_and_sign(unsigned: Path, apk: Path) -> None:
    apk.parent.mkdir(parents=True, exist_ok=True)
    keystore, aligned = apk.with_name("debug.keystore"), unsigned.with_name("aligned.apk")
    if not keystore.exists():
        run(
            *("keytool", "-genkeypair", "-keystore", keystore, "-storepass", _DEBUG_PASSWORD),
            *("-alias", "debug", "-dname", "CN=Android Debug", "-keyalg", "RSA", "-validity", 10_000),
        )
    run("zipalign", PAGE_BYTES, unsigned, aligned)
    run(
        *("apksigner", "sign", "--ks", keystore, "--ks-pass", f"pass:{_DEBUG_PASSWORD}"),
        *("--v1-signing-enabled", "false", "--v4-signing-enabled", "false", "--out", apk, aligned),
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path)
    parser.add_argument("-o", "--output", type=Path, default=BUILD / "pvedge-debug.apk")
    arguments = parser.parse_args()
    try:
        with tempfile.TemporaryDirectory() as scratch:
            apk = build_apk(arguments.model, arguments.output, Path(scratch)).apk
    except pvedge.PvedgeError as error:
        sys.exit(str(error))
    print(f"Wrote {apk} ({apk.stat().st_size / 1e6:.0f} MB). Install it with `adb install -r`.")


if __name__ == "__main__":
    main()
