def my_team():
    transport = LlmAgent(name="transport", description="Finds trains.", tools=[find_trains])
    hotels = LlmAgent(name="hotels", description="Finds hotels.", tools=[find_hotels])
    return LlmAgent(
        name="desk",
        instruction="Ask transport, then ask hotels, then combine their answers.",
        tools=[AgentTool(agent=transport), AgentTool(agent=hotels)],
    )
