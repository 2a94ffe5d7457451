"""What tools/package makes, as the distributions' own checkers see it."""

import tarfile

import pytest

from tree import SOURCE, attempt, package, run


def test_lintian_finds_nothing():
    assert run("lintian", "--pedantic", "--fail-on", "error,warning", package("*.deb")) == ""


def test_rpmlint_finds_nothing():
    said = run("rpmlint", "--config", SOURCE / "packaging/rpm/rpmlint.toml", package("*.rpm"))
    assert " 0 errors, 0 warnings" in said, said


def test_the_appliance_programs_are_small():
    with tarfile.open(package("*-appliance-*")) as archive:
        programs = [archive.getmember(f"opt/bastion/sbin/bastion{end}") for end in ("d", "ctl")]
    assert sum(program.size for program in programs) <= 1_500_000


@pytest.mark.parametrize(
    ("kind", "complaint"), [("image", "has no container image"), ("snap", "deb|rpm|appliance")]
)
def test_other_formats_are_refused(tmp_path, kind, complaint):
    done = attempt(SOURCE / "tools/package", kind, tmp_path / "out")
    assert done.returncode == 2
    assert complaint in done.stderr
    assert not (tmp_path / "out").exists()
