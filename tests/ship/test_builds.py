"""Building as a packager does: from a clone, for another processor, or with another C library."""

import json
import os
import shutil
from pathlib import Path

import pytest

from tree import CACHE, SOURCE, attempt, run

SHOP = SOURCE / "examples/shop.yaml"
NAMESPACE = {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "shop"}}

MULTIARCH = "x86_64-linux-gnu"
# Each pkg-config module's library. musl-gcc sees neither them nor their headers by itself.
MODULES = {
    "libbpf": "bpf",
    "libcjson": "cjson",
    "libcurl": "curl",
    "libmd": "md",
    "libmnl": "mnl",
    "yaml-0.1": "yaml",
    "cmocka": "cmocka",
}
HEADERS = [
    *("linux", "asm-generic", f"{MULTIARCH}/asm", f"{MULTIARCH}/curl"),
    *("bpf", "cjson", "cmocka.h", "libmnl", "sha2.h", "yaml.h"),
]


def build(source, folder, *options):
    run("cmake", "-S", source, "-B", folder, *options)
    run("cmake", "--build", folder, "--parallel", os.cpu_count())
    return folder


@pytest.fixture(scope="module")
def clone(tmp_path_factory):
    """The files that git tracks, as they are now."""
    folder = tmp_path_factory.mktemp("clone")
    for name in run("git", "-C", SOURCE, "ls-files").splitlines():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(SOURCE / name, folder / name)
    return folder


def test_a_clone_installs_under_destdir(clone, tmp_path):
    build(clone, clone / "build", "-DBASTION_YAML=ON")
    run("env", f"DESTDIR={tmp_path}", "cmake", "--install", clone / "build")
    prefix = tmp_path / "usr/local"
    assert {os.path.relpath(path, prefix) for path in tmp_path.rglob("*") if path.is_file()} == {
        "sbin/bastiond",
        "sbin/bastionctl",
        "lib/systemd/system/bastion.service",
        "libexec/bastion/lift",
        "share/man/man8/bastiond.8",
        "share/man/man8/bastionctl.8",
        "share/bash-completion/completions/bastiond",
        "share/bash-completion/completions/bastionctl",
        "share/zsh/site-functions/_bastion",
    }
    unit = (prefix / "lib/systemd/system/bastion.service").read_text()
    assert "\nExecStart=/usr/local/sbin/bastiond " in unit
    assert run(prefix / "sbin/bastionctl", "check", "-f", SHOP).startswith("Valid")


def test_without_libyaml_only_json_is_read(clone):
    folder = build(clone, clone / "build", "-DBASTION_YAML=OFF")
    assert "libyaml" not in run("ldd", folder / "bastiond", folder / "bastionctl")
    check = [folder / "bastionctl", "check", "-f", "-"]
    text = json.dumps(NAMESPACE, indent=1)
    assert run(*check, stdin=f"{text}\n\n").startswith("Valid: 1 object")
    for wrong, line in (
        ("\nkind: Namespace\n", 2),
        (text.replace('"Namespace"', "Namespace"), 3),
        (f"{text}\n---\n{text}", 8),
    ):
        done = attempt(*check, stdin=wrong)
        assert done.returncode == 2
        assert f":{line}: not a JSON object, and this build reads no YAML" in done.stderr


def test_an_arm64_build_checks_policy(tmp_path):
    sysroot = CACHE / "sysroot-arm64"
    toolchain = SOURCE / "cmake/aarch64-linux-gnu.cmake"
    build(SOURCE, tmp_path, f"-DCMAKE_TOOLCHAIN_FILE={toolchain}", f"-DCMAKE_SYSROOT={sysroot}")
    arm64 = ["qemu-aarch64", "-L", sysroot]
    assert run(*arm64, tmp_path / "bastiond", "--version").startswith("bastiond ")
    assert run(*arm64, tmp_path / "bastionctl", "check", "-f", SHOP).startswith("Valid")
    done = attempt(*arm64, tmp_path / "bastionctl", "check", "-f", "-", stdin="kind: Grant")
    assert (done.returncode, "has no apiVersion" in done.stderr) == (2, True)


def test_a_musl_build_passes_the_unit_tests(tmp_path, monkeypatch):
    """Bastion's code meets only musl, but Debian has the other libraries only as built for glibc.

    libcurl does not load that way, so bastiond and the platform's tests are linked but not run.
    """
    libraries = f"/usr/lib/{MULTIARCH}"
    (tmp_path / "include").mkdir()
    for name in HEADERS:
        (tmp_path / "include" / Path(name).name).symlink_to(f"/usr/include/{name}")
    for module, library in MODULES.items():
        version = run("pkg-config", "--modversion", module).strip()
        (tmp_path / f"{module}.pc").write_text(
            f"Name: {module}\nDescription:\nVersion: {version}\nLibs: -L{tmp_path} -l{library}\n"
        )
        (tmp_path / f"lib{library}.so").symlink_to(f"{libraries}/lib{library}.so")
    monkeypatch.setenv("PKG_CONFIG_LIBDIR", str(tmp_path))
    # musl-gcc only wraps a compiler, by default the distribution's.
    monkeypatch.setenv("REALGCC", "gcc")
    fortify = tmp_path / "fortify.so"
    run("musl-gcc", "-shared", "-fPIC", "-o", fortify, Path(__file__).with_name("fortify.c"))
    # cmocka asks for glibc's loader by name, though musl has all that it wants from there.
    (tmp_path / "ld-linux-x86-64.so.2").symlink_to(fortify)

    folder = build(
        SOURCE,
        tmp_path / "build",
        "-DCMAKE_C_COMPILER=musl-gcc",
        f"-DCMAKE_C_FLAGS=-isystem {tmp_path}/include",
        f"-DCMAKE_C_STANDARD_LIBRARIES=-Wl,--no-as-needed {fortify}",
        f"-DCMAKE_EXE_LINKER_FLAGS=-Wl,--allow-shlib-undefined,-rpath,{tmp_path}:{libraries}",
        "-DBASTION_TESTS=ON",
    )
    for program in ("bastiond", "bastionctl"):
        assert "ld-musl" in run("readelf", "--program-headers", folder / program)
    chosen = ["--label-regex", "unit", "--exclude-regex", "^platform_", "--no-tests=error"]
    run("ctest", "--test-dir", folder, "--output-on-failure", *chosen)
