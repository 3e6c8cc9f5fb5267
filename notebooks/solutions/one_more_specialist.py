def my_team():
    guide = LlmAgent(
        name="guide",
        description="Knows the sights, weather and festivals.",
        tools=[find_sights, get_weather, find_festivals],
    )
    dining = LlmAgent(name="dining", description="Finds restaurants.", tools=[find_restaurants])
    return LlmAgent(name="desk", sub_agents=[guide, dining])
