"""A Docker host, its surroundings and Bastion, all inside `tests/lab/sandbox`.

outside = Outside()
engine = Engine("28").start()
shop = engine.network("shop")
api, db = engine.run("api", shop), engine.run("db", shop)
with Echo(db, 6379):
    expect(passing=traffic(api, db, 6379))
    Bastion().start().apply(policy)
    expect(dropped=traffic(api, db, 6379))
"""

from .bastion import Bastion
from .connection import Connection
from .container import Container
from .engine import ENGINES, Engine
from .image import MACHINE_TOOLS
from .network import Network
from .node import HOST, VERSIONS, Node
from .outside import METADATA, RESOLVER, Machine, Outside
from .probes import Outcome, Probe, expect, ping, pings, tcp, traffic, udp
from .servers import Echo
from .system import LabError, scratch
from .timing import PATIENCE, SILENCE, wait_until
from .wire import Wire

__all__ = [
    "ENGINES",
    "HOST",
    "MACHINE_TOOLS",
    "METADATA",
    "PATIENCE",
    "RESOLVER",
    "SILENCE",
    "VERSIONS",
    "Bastion",
    "Connection",
    "Container",
    "Echo",
    "Engine",
    "LabError",
    "Machine",
    "Network",
    "Node",
    "Outcome",
    "Outside",
    "Probe",
    "Wire",
    "expect",
    "ping",
    "pings",
    "scratch",
    "tcp",
    "traffic",
    "udp",
    "wait_until",
]
