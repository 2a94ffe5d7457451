"""Runs the sides in turn, round after round, and then the other measures."""

import os
import platform
import random
import signal
import sys
from argparse import Namespace
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

from lab import LabError

from . import offline, options, startup
from .host import Host
from .measures import MEASURES, Sample, Samples
from .report import Report
from .sides import OTHER_BUILD

MOST_APPLIES = 20


def say(message: str) -> None:
    print(f"bench: {message}", file=sys.stderr)


def run_rounds(hosts: list[Host], measures: list[str], rounds: int, seconds: float) -> Samples:
    samples: Samples = {measure: {host.name: [] for host in hosts} for measure in measures}
    # Round 0 warms caches and is not kept.
    for number in range(rounds + 1):
        for measure in measures:
            # In a fixed order, one side would always inherit the same neighbour's deferred work.
            for host in random.sample(hosts, len(hosts)):
                sample = Sample(**host.ask("sample", measure=measure, seconds=seconds))
                if number:
                    samples[measure][host.name].append(sample)
    return samples


def compare_sides(chosen: Namespace, measures: list[str], report: Report) -> None:
    # The hosts are left first, which frees any thread that still waits for one.
    with ThreadPoolExecutor(os.cpu_count()) as pool, ExitStack() as stack:
        say(f"starting {', '.join(chosen.sides)}, and checking their filters")
        hosts = [stack.enter_context(Host(side)) for side in chosen.sides]
        if chosen.against:
            hosts.append(stack.enter_context(Host(OTHER_BUILD, chosen.against)))

        def prepare(host: Host) -> object:
            side = "bastion-1" if host.name == OTHER_BUILD else host.name
            return host.ask("prepare", engine=chosen.engine, side=side, cpu=chosen.cpu)

        report.conditions["Docker"] = list(pool.map(prepare, hosts)).pop()
        report.conditions |= {"rounds": chosen.rounds, "seconds a sample": chosen.duration}
        total = chosen.rounds * chosen.duration * len(measures) * len(hosts)
        say(f"measuring for about {total:.0f} s")
        report.samples = run_rounds(hosts, measures, chosen.rounds, chosen.duration)


def time_in_turn(hosts: list[Host], method: str, rounds: int) -> dict[str, list[float]]:
    times: dict[str, list[float]] = {host.name: [] for host in hosts}
    for _ in range(rounds + 1):
        for host in random.sample(hosts, len(hosts)):
            times[host.name].append(host.ask(method))
    # The first round warmed caches.
    return {side: seconds[1:] for side, seconds in times.items()}


def measure_startup(chosen: Namespace, report: Report) -> None:
    starts = chosen.starts or 2 * chosen.rounds
    say(f"timing {chosen.rounds} runs, and {starts} starts under load, with and without Bastion")
    with ExitStack() as stack:
        hosts = [stack.enter_context(Host(side)) for side in startup.SIDES]
        for host in hosts:
            host.ask("prepare_starts", engine=chosen.engine, enforce=host.name == "bastion")
        report.startup = startup.Startup(
            run=time_in_turn(hosts, "time_run", chosen.rounds),
            first_connection=time_in_turn(hosts, "time_first_connection", starts),
        )


def measure_footprint(chosen: Namespace, report: Report) -> None:
    say(f"starting {chosen.containers} containers, for the footprint")
    with Host(options.FOOTPRINT) as host:
        report.footprint = host.ask(
            "footprint",
            engine=chosen.engine,
            containers=chosen.containers,
            applies=min(chosen.rounds, MOST_APPLIES),
            idle=chosen.idle,
        )


def main() -> int:
    chosen = options.parse()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    machine = {"Linux": platform.release(), "machine": platform.machine(), "cores": os.cpu_count()}
    report = Report(chosen.clock, chosen.containers, dict(machine))
    status = 0
    try:
        if measures := [name for name in chosen.measures if name in MEASURES]:
            compare_sides(chosen, measures, report)
        if options.STARTUP in chosen.measures:
            measure_startup(chosen, report)
        if options.FOOTPRINT in chosen.measures:
            measure_footprint(chosen, report)
        if options.ASSISTANT in chosen.measures:
            with Host(options.ASSISTANT) as host:
                report.assistant = host.ask("assistant", engine=chosen.engine)
            report.offline = offline.measure()
    except LabError as error:
        say(str(error))
        status = 1
    except KeyboardInterrupt:
        status = 130
    if report.samples or report.startup or report.footprint or report.assistant:
        print(report.as_text())
        if chosen.json:
            chosen.json.write_text(report.as_json())
    return status


sys.exit(main())
