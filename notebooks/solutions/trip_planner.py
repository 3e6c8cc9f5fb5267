def my_planner():
    return planner(
        sub_agents=[
            destination(),  # A subject to stay on: transfer.
            transport(mode="single_turn"),  # A bulky job. AgentTool would do as well.
            booking(mode="task"),  # A job that may have to ask.
        ]
    )
