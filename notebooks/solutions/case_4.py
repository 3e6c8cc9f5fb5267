class Trip(BaseModel):
    city: City


transport = LlmAgent(
    name="transport",
    model=MODEL,
    description="Finds trains and timetables.",
    instruction="Use your tools to answer. If you do not know the city, ask.",
    input_schema=Trip,
    tools=[find_trains, get_timetable],
)

root_agent = LlmAgent(
    name="desk",
    model=MODEL,
    instruction="Ask transport about trains, and tell the traveller what it found.",
    tools=[AgentTool(agent=transport)],
)
