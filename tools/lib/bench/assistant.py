"""How long the verbs that read the history take, when it holds 100,000 flows."""

import json
import random
import struct
import subprocess
import time
from ipaddress import IPv4Address
from pathlib import Path

from lab import Bastion, Engine, LabError
from lab.bastion import binary

ROWS = 100_000
SERVICES = 200
RUNS = 7
VERBS = ("flows", "flows --json", "advise", "advise --json", "advise --generate")

ROW = struct.Struct("<4Q4I16s16s2H4B")
NO_ADDRESS = bytes(16)
ETH_P_IP, TCP = 0x800, 6

Timings = dict[str, list[float]]


def _history(now: int) -> bytes:
    """A fifth of the flows are between services, and the rest with outside addresses."""
    chance = random.Random(1)
    names: set[tuple[int, int, bytes, bytes, int]] = set()
    while len(names) < ROWS:
        one, other = chance.sample(range(1, SERVICES + 1), 2)
        outside = (
            bytes(10) + b"\xff\xff" + (IPv4Address("198.18.0.0") + chance.getrandbits(17)).packed
        )
        kinds = [
            (one, other, NO_ADDRESS, NO_ADDRESS, chance.choice((80, 5432, 6379))),
            (one, 0, NO_ADDRESS, outside, 443),
            (0, one, outside, NO_ADDRESS, 443),
        ]
        names.add(chance.choices(kinds, (1, 2, 2))[0])
    parties = [
        {"namespace": f"team-{n % 10}", "name": f"s{n}", "labels": {"app": f"s{n}"}, "ports": {}}
        for n in range(SERVICES)
    ]
    header = {"format": 1, "since": now - 86400, "watched": 86400, "rows": ROWS, "parties": parties}
    rows = [
        ROW.pack(
            9,
            9,
            90,
            9000,
            now - 86400,
            now - chance.randrange(86400),
            *ends,
            ETH_P_IP,
            port,
            TCP,
            0,
            0,
            0,
        )
        for *ends, port in sorted(names)
    ]
    chance.shuffle(rows)
    return json.dumps(header).encode() + b"\n" + b"".join(rows)


def _time(bastion: Bastion, words: str) -> float:
    command = [str(binary("bastionctl")), "--run-dir", str(bastion.run_dir), *words.split()]
    start = time.perf_counter()
    subprocess.run(command, stdout=subprocess.DEVNULL, check=True)
    return time.perf_counter() - start


def measure(engine: Engine) -> Timings:
    """With the policy in force that `advise --generate` makes of them."""
    bastion = Bastion(Path(engine.socket))
    bastion.state_dir.mkdir()
    (bastion.state_dir / "flows.history").write_bytes(_history(int(time.time())))
    bastion.start()
    if len(bastion.query("flows")) != ROWS:
        raise LabError("the history has not kept every flow")
    bastion.apply(bastion.ctl("advise", "--generate").stdout)
    return {words: [_time(bastion, words) for _ in range(RUNS)] for words in VERBS}
