transport = LlmAgent(
    name="transport",
    model=MODEL,
    description="Finds trains and timetables.",
    instruction="Use your tools to answer. If you do not know the city, ask.",
    tools=[find_trains, get_timetable],
)

hotels = LlmAgent(
    name="hotels",
    model=MODEL,
    description="Finds hotels.",
    instruction="Use your tools to answer. If you do not know the city, ask.",
    tools=[find_hotels],
)

root_agent = LlmAgent(
    name="desk",
    model=MODEL,
    instruction="Ask transport, then ask hotels, then combine their answers.",
    tools=[AgentTool(agent=transport), AgentTool(agent=hotels)],
)
