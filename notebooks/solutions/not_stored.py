def my_team():
    hotels = LlmAgent(
        name="hotels",
        description="Finds hotels.",
        instruction="Find a hotel in the city that the traveller named.",
        tools=[find_hotels],
    )
    return LlmAgent(name="desk", sub_agents=[hotels])
