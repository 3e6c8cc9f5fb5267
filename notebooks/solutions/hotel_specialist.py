hotels = LlmAgent(
    name="hotels",
    model=MODEL,
    instruction="Find hotels and book rooms. If you do not know the number of nights, ask.",
    tools=[find_hotels, book_room],
)
