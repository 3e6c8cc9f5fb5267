def my_team():
    transport = LlmAgent(
        name="transport",
        description="Finds trains and timetables.",
        tools=[find_trains, get_timetable],
    )
    return LlmAgent(name="desk", tools=[get_weather], sub_agents=[transport])
