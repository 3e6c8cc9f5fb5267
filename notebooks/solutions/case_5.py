transport = LlmAgent(
    name="transport",
    model=MODEL,
    description="Finds trains and timetables.",
    instruction="Use your tools to answer. If you do not know the city, ask.",
    output_key="answer",
    tools=[find_trains, get_timetable],
)

root_agent = LlmAgent(
    name="desk",
    model=MODEL,
    instruction="Transfer each question to the right specialist.",
    sub_agents=[transport],
    output_key="answer",
)
