"""The man pages, completions and kernel fragment say what the programs say."""

import re

import pytest

from tree import SOURCE, built, run

PROGRAMS = ["bastiond", "bastionctl"]
COMPLETIONS = SOURCE / "packaging/completions"


def options_in(text):
    return set(re.findall(r"--[a-z][a-z-]*", text))


def options_of(program, *verb):
    """Those that the help lists, without those that it only mentions."""
    listed = re.findall(r"(?m)^ {2,6}(-\S+(?: \S+)*)", run(built(program), *verb, "--help"))
    return options_in(" ".join(listed))


def verbs_of(program):
    section = run(built(program), "--help").partition("Verbs:\n")[2].partition("\n\n")[0]
    return {line.split()[0] for line in section.splitlines()}


def entries(program, section):
    """The headings of the items in a section of a man page."""
    page = (SOURCE / f"packaging/man/{program}.8").read_text().replace(r"\-", "-")
    body = page.partition(f".SH {section}\n")[2].partition("\n.SH")[0]
    return re.findall(r"(?m)^\.TP\n\.BI? (.*)", body)


@pytest.mark.parametrize("program", PROGRAMS)
def test_the_man_page_has_each_option_and_no_other(program):
    run("mandoc", "-Tlint", "-Wwarning", SOURCE / f"packaging/man/{program}.8")
    known = options_of(program).union(*(options_of(program, verb) for verb in verbs_of(program)))
    assert options_in(" ".join(entries(program, "OPTIONS"))) == known


def test_the_man_page_has_each_choice_of_the_daemon():
    choices = re.findall(r"(?m)^  (--\S+ [a-z|]+)(?: |$)", run(built("bastiond"), "--help"))
    assert choices
    assert set(choices) <= set(entries("bastiond", "OPTIONS"))


def test_the_man_page_has_the_synopsis_of_each_verb():
    usages = (run(built("bastionctl"), verb, "--help") for verb in verbs_of("bastionctl"))
    synopses = {usage.splitlines()[0].removeprefix("Usage: bastionctl ") for usage in usages}
    assert set(entries("bastionctl", "VERBS")) == synopses


def test_the_kernel_fragment_has_each_option_that_the_daemon_names():
    named = set(re.findall(r"CONFIG_\w+", run("strings", built("bastiond"))))
    fragment = set(re.findall(r"CONFIG_\w+", (SOURCE / "packaging/kernel.config").read_text()))
    assert named
    assert named <= fragment


def bash_offers(line):
    script = """
        . "$1"; shift
        COMP_WORDS=("$@") COMP_CWORD=$(($# - 1))
        _bastion "$1" "${@: -1}" "${@: -2:1}"
        echo "${COMPREPLY[@]}"
    """
    program, *words = line.split(" ")
    argv = ["bash", "-c", script, "-", COMPLETIONS / "bastion.bash", built(program), *words]
    return set(run(*argv).split())


def zsh_offers(line):
    script = SOURCE / "tests/ship/complete.zsh"
    said = run(
        "timeout", 60, "zsh", "-f", script, COMPLETIONS / "bastion.zsh", f"{built('.')}/{line}"
    )
    return set(re.findall(r"<([^<>\s]+)>", said))


@pytest.mark.parametrize("offers", [bash_offers, zsh_offers])
def test_completion(offers):
    assert offers("bastionctl ") == verbs_of("bastionctl") >= {"status", "apply"}
    assert offers("bastionctl -n shop wor") == {"workloads"}
    assert offers("bastionctl apply --") == options_of("bastionctl", "apply") >= {"--dry-run"}
    assert offers("bastionctl status --wait ") == set()
    assert offers("bastiond --") == options_of("bastiond") >= {"--cleanup", "--version"}
    assert offers("bastiond --mode ") == {"audit", "standard", "strict"}
