def my_team():
    transport = LlmAgent(name="transport", description="Finds trains.", tools=[find_trains])
    return LlmAgent(name="desk", tools=[AgentTool(agent=transport, skip_summarization=True)])
