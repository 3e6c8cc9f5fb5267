def my_team():
    transport = LlmAgent(
        name="transport", description="Finds trains.", tools=[find_trains], mode="single_turn"
    )
    hotels = LlmAgent(
        name="hotels", description="Finds hotels.", tools=[find_hotels], mode="single_turn"
    )
    return LlmAgent(
        name="desk",
        instruction="Ask transport, then ask hotels, then combine their answers.",
        sub_agents=[transport, hotels],
    )
