hotels = LlmAgent(
    name="hotels",
    model=MODEL,
    description="Finds hotels.",
    instruction="Find a hotel in the city that the traveller named. Be brief.",
    tools=[find_hotels],
)

root_agent = LlmAgent(
    name="desk",
    model=MODEL,
    instruction="Transfer each question to the right specialist.",
    sub_agents=[hotels],
)
