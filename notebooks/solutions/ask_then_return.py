def my_team():
    hotels = LlmAgent(name="hotels", description="Books rooms.", tools=[book_room], mode="task")
    return LlmAgent(name="desk", sub_agents=[hotels])
