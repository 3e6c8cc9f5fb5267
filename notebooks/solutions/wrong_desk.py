def my_team():
    transport = LlmAgent(
        name="transport",
        description="Finds trains and timetables.",
        tools=[find_trains, get_timetable],
    )  # A sub-agent may ask a question too, and can also hand the traveller back.
    return LlmAgent(name="desk", tools=[get_weather], sub_agents=[transport])
