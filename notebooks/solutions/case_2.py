transport = LlmAgent(
    name="transport",
    model=MODEL,
    description="Finds trains and timetables.",
    instruction="Use your tools to answer. If you do not know the city, ask.",
    tools=[find_trains, get_timetable],
)

root_agent = LlmAgent(
    name="desk",
    model=MODEL,
    instruction="Answer questions about the weather yourself. Ask transport about trains.",
    tools=[get_weather],
    sub_agents=[transport],
)
