hotels = LlmAgent(
    name="hotels",
    model=MODEL,
    description="Books rooms.",
    instruction="Book the room. Ask for the number of nights, and never guess it.",
    disallow_transfer_to_peers=True,
    tools=[book_room],
)

root_agent = LlmAgent(
    name="desk",
    model=MODEL,
    instruction="Transfer each question to the right specialist.",
    sub_agents=[hotels],
)
