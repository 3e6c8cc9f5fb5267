def my_team():
    transport = LlmAgent(
        name="transport", description="Finds trains.", tools=[find_trains], output_key="answer"
    )
    return LlmAgent(name="desk", sub_agents=[transport], output_key="answer")
