def my_planner():
    return planner(
        sub_agents=[
            destination(),  # A subject to stay on: transfer.
            booking(mode="task"),  # A job that may have to ask.
        ],
        tools=[AgentTool(agent=transport())],  # A job with a large tool result.
    )
