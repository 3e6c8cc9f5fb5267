hotels = LlmAgent(
    name="hotels",
    model=MODEL,
    description="Books rooms.",
    instruction="Book the room. If you do not know the city or the number of nights, ask.",
    tools=[book_room],
    mode="task",
)

transport = LlmAgent(
    name="transport",
    model=MODEL,
    description="Finds trains.",
    instruction="Use your tool to answer. Be brief.",
    tools=[find_trains],
)

root_agent = LlmAgent(
    name="desk",
    model=MODEL,
    instruction="Ask the specialists. When they report back, tell the traveller.",
    tools=[AgentTool(agent=transport)],
    sub_agents=[hotels],
)
