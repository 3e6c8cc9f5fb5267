def my_team():
    return LlmAgent(name="desk", tools=[AgentTool(agent=make_transport()), find_hotels])
