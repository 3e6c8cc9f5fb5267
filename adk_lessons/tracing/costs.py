"""What each agent's model calls cost."""

from collections.abc import Iterable
from dataclasses import dataclass

from ..diagrams.charts import table
from ..diagrams.markup import View
from ..steps import ModelCall


@dataclass(frozen=True)
class Cost:
    """Totals for one agent. A figure is None unless it is known for every call."""

    calls: int | None = None
    chars: int | None = None
    tokens: int | None = None  # In the requests.
    output_tokens: int | None = None
    seconds: float | None = None


def total(figures: Iterable[int | None]) -> int | None:
    """The sum, or None if a figure is missing or there are none."""
    known = list(figures)
    return None if not known or None in known else sum(figure or 0 for figure in known)


def cost_of(calls: list[ModelCall]) -> Cost:
    times = [call.seconds for call in calls if call.seconds is not None]
    return Cost(
        len(calls),
        sum(call.chars for call in calls),
        total(call.tokens for call in calls),
        total(call.output_tokens for call in calls),
        sum(times) if len(times) == len(calls) else None,
    )


class Costs(dict[str, Cost]):
    """Each agent's Cost, by its name. It shows itself as a table."""

    def _table(self) -> View:
        costs = self.items()
        columns: dict[str, dict[str, object]] = {
            "model calls": {name: cost.calls for name, cost in costs},
            "characters sent": {name: cost.chars for name, cost in costs},
            "input tokens": {name: cost.tokens for name, cost in costs},
            "output tokens": {name: cost.output_tokens for name, cost in costs},
            "time": {name: c.seconds and f"{c.seconds:.2f} seconds" for name, c in costs},
        }
        return table(
            {
                heading: {name: "not recorded" if v is None else v for name, v in column.items()}
                for heading, column in columns.items()
                if "tokens" not in heading or any(v is not None for v in column.values())
            }
        )

    def __repr__(self) -> str:
        return self._table().text

    def _repr_html_(self) -> str:
        return self._table()._repr_html_()
