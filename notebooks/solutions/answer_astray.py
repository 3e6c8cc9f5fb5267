def my_team():
    hotels = LlmAgent(
        name="hotels",
        description="Books rooms.",
        instruction="Book the room. Ask for the number of nights; never guess it.",
        tools=[book_room],
        mode="task",  # Keeps the traveller until it is done, and then returns.
    )
    return LlmAgent(name="desk", sub_agents=[hotels])
