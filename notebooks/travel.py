"""The travel desk's data and tools. They are plain functions, and every figure is made up.

ADK sends a tool's name, docstring and parameters to the model, so the docstrings are prompts.
"""

import functools
import inspect
from collections.abc import Callable
from typing import Any, Literal, ParamSpec, get_args

City = Literal["Kyoto", "Osaka", "Hiroshima", "Kanazawa"]
Result = dict[str, Any]
P = ParamSpec("P")

_TRAINS = {  # Service, minutes from Tokyo, fare in yen.
    "Kyoto": ("Nozomi", 135, 14200),
    "Osaka": ("Hikari", 175, 14400),
    "Hiroshima": ("Sakura", 240, 19800),
    "Kanazawa": ("Kagayaki", 150, 14600),
}
_HOTELS = {"Kyoto": "Maple Inn", "Osaka": "Canal House", "Hiroshima": "Delta Hotel"}
_SIGHTS = {
    "Kyoto": ["Fushimi Inari", "the Golden Pavilion"],
    "Osaka": ["Osaka Castle", "Dotonbori"],
    "Hiroshima": ["the Peace Park", "Miyajima"],
    "Kanazawa": ["Kenrokuen", "Omicho Market"],
}

# While an exercise's check runs, it is told the name, the arguments and the result of each call.
watchers: list[Callable[[str, dict[str, Any], Result], None]] = []


def _checked(tool: Callable[P, Result]) -> Callable[P, Result]:
    """Answers a bad argument with an error for the model: ADK does not enforce `Literal`."""

    @functools.wraps(tool)
    def checking(*args: P.args, **kwargs: P.kwargs) -> Result:
        arguments = inspect.signature(tool).bind(*args, **kwargs).arguments
        for name, value in arguments.items():
            if name == "city" and value not in get_args(City):
                return {"error": f"Unknown city {value!r}. We serve {', '.join(get_args(City))}."}
            is_count = type(value) in (int, float) and value >= 1 and value % 1 == 0
            if name in ("nights", "bags") and not is_count:
                return {"error": f"The number of {name} must be a whole number, at least 1."}
        result = tool(*args, **kwargs)
        for watcher in watchers:
            watcher(tool.__name__, arguments, result)
        return result

    return checking


def _clock(minutes: int) -> str:
    return f"{minutes // 60:02}:{minutes % 60:02}"


@_checked
def find_trains(city: City) -> Result:
    """Find the next trains from Tokyo to a city, with departure times and fares in yen.

    Args:
        city: The city that the traveller is going to, spelled in English.
    """
    service, _, yen = _TRAINS[city]
    return {
        "trains": [
            {"name": f"{service} 1", "departs": "08:00", "yen": yen},
            {"name": f"{service} 3", "departs": "08:30", "yen": yen},
            {"name": f"{service} 5", "departs": "09:00", "yen": yen},
        ]
    }


@_checked
def get_timetable(city: City) -> Result:
    """Get the whole day's timetable from Tokyo to a city, with every departure and platform.

    Args:
        city: The city that the traveller is going to, spelled in English.
    """
    service, minutes, yen = _TRAINS[city]
    # As in find_trains, 1 leaves at 08:00. Learners' older lessons look for 111 as the last.
    numbers = [*range(103, 111), *range(1, 48), 111]
    return {
        "departures": [
            {
                "name": f"{service} {number}",
                "departs": _clock(360 + 15 * n),
                "arrives": _clock(360 + 15 * n + minutes),
                "platform": 14 + n % 6,
                "yen": yen,
            }
            for n, number in enumerate(numbers)
        ]
    }


@_checked
def find_buses(city: City) -> Result:
    """Find the overnight bus from Tokyo to a city, which is slower and cheaper than rail.

    Args:
        city: The city that the traveller is going to, spelled in English.
    """
    return {
        "bus": {"name": f"{city} Night Liner", "departs": "22:30", "yen": _TRAINS[city][2] // 3}
    }


@_checked
def forward_luggage(city: City, bags: int) -> Result:
    """Quote the cost in yen of sending luggage or bags ahead to a city, to arrive the next day.

    Args:
        city: The city that the traveller is going to, spelled in English.
        bags: How many pieces there are, as a whole number.
    """
    return {"quote": f"{2500 * bags} yen to {city}"}


@_checked
def find_hotels(city: City) -> Result:
    """Find a hotel to stay at in a city that has a room free, with its nightly price in yen.

    Args:
        city: The city that the traveller is going to, spelled in English.
    """
    return {"hotel": {"name": _HOTELS.get(city, "Garden Lodge"), "yen": 12000}}


@_checked
def book_room(city: City, nights: int) -> Result:
    """Book a room in a city for a number of nights, and return the booking reference.

    Args:
        city: The city that the traveller is going to, spelled in English.
        nights: How long the traveller stays at the hotel, as a whole number.
    """
    return {"booking_reference": f"{city[:3].upper()}-{nights:.0f}N"}


@_checked
def cancel_reservation(reference: str) -> Result:
    """Cancel a reservation by its reference. The refund goes to the card that paid for it.

    Args:
        reference: The code that the traveller was given earlier.
    """
    return {"cancelled_reference": reference}


@_checked
def find_hostels(city: City) -> Result:
    """Find a hostel in a city that has a dormitory bed free, with its price in yen.

    Args:
        city: The city that the traveller is going to, spelled in English.
    """
    return {"hostel": {"name": f"{city} Backpackers", "yen": 3500}}


@_checked
def find_sights(city: City) -> Result:
    """Find the sights that are most worth a visit in a city: temples, gardens and castles.

    Args:
        city: The city that the traveller is going to, spelled in English.
    """
    return {"best_sights": _SIGHTS[city]}


@_checked
def get_weather(city: City) -> Result:
    """Get tomorrow's weather forecast for a city: rain or sun, and the highest temperature.

    Args:
        city: The city that the traveller is going to, spelled in English.
    """
    return {"forecast": "rain" if city == "Kanazawa" else "sunny", "high": f"{12 + len(city)}°C"}


@_checked
def find_restaurants(city: City) -> Result:
    """Find a restaurant in a city at which to eat local food, with a table free for dinner.

    Args:
        city: The city that the traveller is going to, spelled in English.
    """
    return {"restaurant": f"the {city} Noodle Bar"}


@_checked
def find_festivals(city: City) -> Result:
    """Find the next festival or other public event in a city, and say when it takes place.

    Args:
        city: The city that the traveller is going to, spelled in English.
    """
    return {"next_festival": f"{city} Lantern Night, on Saturday"}


@_checked
def railway_status(city: City) -> Result:
    """For lesson 11: whether the railway's service is "down", "slow" or "working" for a city."""
    return {"status": {"Osaka": "down", "Hiroshima": "slow"}.get(city, "working")}


Tools = list[Callable[..., Result]]
TRANSPORT_TOOLS: Tools = [find_trains, get_timetable, find_buses, forward_luggage]
HOTEL_TOOLS: Tools = [find_hotels, book_room, cancel_reservation, find_hostels]
GUIDE_TOOLS: Tools = [find_sights, get_weather, find_restaurants, find_festivals]
ALL_TOOLS: Tools = TRANSPORT_TOOLS + HOTEL_TOOLS + GUIDE_TOOLS
