"""Lesson 01's catalogue: the desk's own tools, and those that a few MCP servers would add.

The added tools are declared like real ones, since only their size matters here. They do nothing.
"""

from collections.abc import Callable
from typing import NamedTuple

from travel import GUIDE_TOOLS, HOTEL_TOOLS, TRANSPORT_TOOLS, Result, Tools


class Subject(NamedTuple):
    name: str
    description: str
    tools: Tools


_SERVERS = {
    "flights": ("flight", "seat", "boarding_pass"),
    "car_hire": ("rental", "driver", "toll_card"),
    "payments": ("payment", "refund", "invoice"),
    "calendar": ("appointment", "reminder", "invitation"),
    "mail": ("letter", "draft", "contact"),
    "insurance": ("policy", "claim", "certificate"),
    "visas": ("application", "passport", "permit"),
    "loyalty": ("membership", "voucher", "reward"),
}
_OPERATIONS = {
    "create": "Create a new {} for a customer, and return its reference and its status.",
    "read": "Read all details of one {}, including its history of changes.",
    "update": "Change the details of an existing {}. Fields that are left out stay as they are.",
    "delete": "Delete one {} for good. Ask the customer first, since this cannot be undone.",
}


def _tool(verb: str, thing: str) -> Callable[..., Result]:
    def tool(customer: str, reference: str, details: str = "") -> Result:
        return {"error": "This tool is only for show."}

    tool.__name__ = f"{verb}_{thing}"
    tool.__doc__ = _OPERATIONS[verb].format(thing.replace("_", " "))
    return tool


SUBJECTS = [
    Subject("transport", "Finds trains, timetables and buses; forwards luggage.", TRANSPORT_TOOLS),
    Subject("hotels", "Finds hotels and hostels, and books or cancels rooms.", HOTEL_TOOLS),
    Subject("guide", "Knows the sights, festivals, weather and restaurants.", GUIDE_TOOLS),
    *(
        Subject(
            name,
            f"Handles each {', '.join(things[:-1])} and {things[-1]}.".replace("_", " "),
            [_tool(verb, thing) for thing in things for verb in _OPERATIONS],
        )
        for name, things in _SERVERS.items()
    ),
]
CATALOGUE: Tools = [tool for subject in SUBJECTS for tool in subject.tools]
