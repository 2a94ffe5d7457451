"""Runs every trial without Bastion and with it, and prints what happened."""

import shutil
import sys

from columns import table
from lab import Bastion, LabError

from . import latency
from .shop import POLICY, Shop
from .trials import ATTACKS, BUSINESS, Finding

Findings = dict[str, Finding]


def say(message: str) -> None:
    print(f"demo: {message}", file=sys.stderr)


def try_everything(shop: Shop) -> Findings:
    findings = {}
    for title, trial in (ATTACKS | BUSINESS).items():
        try:
            findings[title] = trial(shop)
        except OSError as error:
            raise LabError(f"{title}: {error}") from None
    return findings


def cell(title: str, finding: Finding) -> str:
    yes, no = ("WORKED", "stopped") if title in ATTACKS else ("fine", "BROKEN")
    return f"{yes if finding.worked else no}: {finding.detail}"


def surprises(without: Findings, protected: Findings) -> list[str]:
    wrong = [f"{title}: failed without Bastion" for title in without if not without[title].worked]
    wrong += [f"{title}: worked with Bastion" for title in ATTACKS if protected[title].worked]
    wrong += [f"{title}: failed with Bastion" for title in BUSINESS if not protected[title].worked]
    return wrong


def run() -> int:
    say("starting a private Docker engine, with an nginx and a redis each for users and guests")
    shop = Shop()
    say(f"attacking from {shop.attacker}")
    without = try_everything(shop)

    say(f"starting Bastion with {POLICY}, and attacking again")
    bastion = Bastion()
    shutil.copy(POLICY, bastion.policy_dir)
    bastion.start()
    protected = try_everything(shop)

    say("timing round trips")
    rows = [
        [title, cell(title, without[title]), cell(title, protected[title])] for title in without
    ]
    for site, medians in latency.compare(shop, bastion).items():
        rows.append([f"Round trip to {site}-redis", *(f"{each * 1e6:.1f} µs" for each in medians)])
    header = [f"Docker {shop.engine.version}", "Without Bastion", "With Bastion"]
    print(f"\n{table(header, rows, cell_width=33)}\n", flush=True)

    wrong = surprises(without, protected)
    for message in wrong:
        say(message)
    return 1 if wrong else 0


try:
    sys.exit(run())
except (LabError, TimeoutError) as error:
    say(str(error))
    sys.exit(1)
except KeyboardInterrupt:
    sys.exit(130)
