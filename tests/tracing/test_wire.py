"""The quick way to write a long value gives exactly the text of the ordinary way."""

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from helpers.tracing import wire

PAGE = "a line\n" * 200
any_text = st.text(st.characters(), max_size=8)  # With control characters and lone surrogates.
others = st.none() | st.booleans() | st.integers() | st.floats() | st.binary() | st.dates()
values = st.recursive(
    any_text.map(lambda text: text + PAGE * 3) | others,
    lambda inner: (
        st.lists(inner) | st.tuples(inner) | st.dictionaries(any_text | st.integers(), inner)
    ),
    max_leaves=8,
)


@settings(derandomize=True, deadline=None, max_examples=200)
@given(values)
@example([float("nan"), float("-inf"), 1e16, 10**30, b"\xff", "".join(map(chr, range(256)))])
@example("\ud800")
def test_long_wire_is_the_same_as_wire(value):
    result = {"page": PAGE * 20, "pages": [PAGE * 20, value], "value": value}
    assert wire.long_wire(result) == wire.wire(result)


def test_long_strings_are_written_by_orjson_and_without_it(monkeypatch):
    if wire.orjson is None:
        pytest.skip("orjson has no wheel for this machine")
    result, seen = {"docs": [{"text": PAGE * 2, "score": 0.5}] * 30}, []
    expected, written = wire.wire(result), wire._written
    monkeypatch.setattr(wire, "_written", lambda value: seen.append(value) or written(value))
    assert wire.long_wire(result) == expected and seen == [0.5] * 30
    monkeypatch.setattr(wire, "orjson", None)
    assert wire.long_wire(result) == expected


@pytest.mark.parametrize(
    ("value", "is_long"),
    [
        ({"page": PAGE}, False),
        ({"rows": [{"id": 1}] * 10, "none": []}, False),
        ({"page": PAGE * 20}, True),
        ({"rows": [1] * 999}, True),
        ({"docs": [{"text": PAGE}] * 30}, True),
        ({str(number): PAGE for number in range(30)}, True),
        ({"data": {"hits": [{"source": {"body": PAGE * 20}}]}}, True),
    ],
)
def test_what_looks_long(value, is_long):
    assert wire.looks_long(value) is is_long
