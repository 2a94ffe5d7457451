"""A run's findings, for people and as JSON."""

import json
from dataclasses import asdict, dataclass, field

from columns import table

from . import targets
from .assistant import Timings
from .footprint import Footprint
from .measures import MEASURES, Samples
from .startup import Startup
from .stats import Summary, summarise


def _target_row(result: targets.Result) -> list[str]:
    value, unit = result.value, result.unit
    interval = f"{value.low:.2f} to {value.high:.2f}" if value.low < value.high else ""
    target = f">= {result.at_least:g}" if result.at_least else f"<= {result.at_most:g}"
    verdict = ("met" if result.met else "MISSED") + ("" if result.certain else ", within noise")
    return [result.title, f"{value.median:.2f} {unit}", interval, f"{target} {unit}", verdict]


@dataclass
class Report:
    clock: str
    containers: int
    conditions: dict[str, object]
    samples: Samples = field(default_factory=dict)
    footprint: Footprint | None = None
    startup: Startup | None = None
    assistant: Timings = field(default_factory=dict)
    offline: Timings = field(default_factory=dict)

    def _rates(self) -> dict[str, dict[str, Summary]]:
        """By side, then by measure."""
        rates: dict[str, dict[str, Summary]] = {}
        for measure, sides in self.samples.items():
            for side, samples in sides.items():
                summary = summarise([sample.rate(self.clock) for sample in samples])
                rates.setdefault(side, {})[measure] = summary
        return rates

    def _results(self) -> list[targets.Result]:
        limits = targets.limits(self.footprint, self.containers) if self.footprint else ()
        starts = targets.startup_limits(self.startup) if self.startup else ()
        return [
            *targets.ratios(self.samples, self.clock),
            *starts,
            *limits,
            *targets.assistant_limits(self.assistant, self.offline),
        ]

    def _rates_table(self) -> str:
        titles = [f"{MEASURES[name].title}, {MEASURES[name].unit}" for name in self.samples]
        rows = []
        for side, rates in self._rates().items():
            cells = [
                f"{rate.median / MEASURES[name].per_unit:6.1f} ±{rate.spread:.0%}"
                for name, rate in rates.items()
            ]
            rows.append([side, *cells])
        return table([f"By {self.clock} time", *titles], rows)

    def as_text(self) -> str:
        parts = [", ".join(f"{key} {value}" for key, value in self.conditions.items())]
        if self.samples:
            parts.append(self._rates_table())
        if rows := [_target_row(result) for result in self._results()]:
            parts.append(table(["Measure", "Median", "95% interval", "Target", "Verdict"], rows))
        return "\n\n".join(parts)

    def as_json(self) -> str:
        results = [asdict(r) | {"met": r.met, "certain": r.certain} for r in self._results()]
        document = {"rates": self._rates(), "targets": results, **asdict(self)}
        return json.dumps(document, default=asdict) + "\n"
