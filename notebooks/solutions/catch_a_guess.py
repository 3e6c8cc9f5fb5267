def my_test(trace):
    bookings = [step for step in trace.of_kind("tool_call") if step.receiver == "book_room"]
    assert len(bookings) == 1
    assert bookings[0].turn == 2
    assert "nights=2" in bookings[0].text
