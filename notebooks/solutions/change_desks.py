def my_team():
    transport = make_transport()
    hotels = LlmAgent(name="hotels", description="Finds hotels.", tools=[find_hotels])
    return LlmAgent(name="desk", sub_agents=[transport, hotels])
