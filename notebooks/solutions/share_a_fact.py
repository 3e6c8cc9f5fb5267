def my_team():
    dining = LlmAgent(
        name="dining",
        description="Finds restaurants.",
        instruction="Find a suitable restaurant. The traveller's needs: {needs?}",
        tools=[find_restaurants],
    )
    return LlmAgent(name="desk", tools=[note_need, AgentTool(agent=dining)])
