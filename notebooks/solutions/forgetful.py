def my_team():
    transport = LlmAgent(
        name="transport",
        description="Finds trains.",
        tools=[find_trains],
        mode="single_turn",
        include_contents="default",  # Send it the history as well as the request.
    )
    return LlmAgent(name="desk", sub_agents=[transport])
