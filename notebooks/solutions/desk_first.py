def my_team():
    transport = make_transport(disallow_transfer_to_parent=True)
    hotels = LlmAgent(
        name="hotels",
        description="Finds hotels.",
        tools=[find_hotels],
        disallow_transfer_to_parent=True,
    )
    return LlmAgent(name="desk", sub_agents=[transport, hotels])
