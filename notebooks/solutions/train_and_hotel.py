transport = LlmAgent(
    name="transport",
    model=MODEL,
    description="Finds trains.",
    instruction="Use your tool to answer. Be brief.",
    tools=[find_trains],
)

hotels = LlmAgent(
    name="hotels",
    model=MODEL,
    description="Finds hotels.",
    instruction="Use your tool to answer. Be brief.",
    tools=[find_hotels],
)

root_agent = LlmAgent(
    name="desk",
    model=MODEL,
    instruction="Call each specialist that you need. Always name the city. Combine the results.",
    tools=[AgentTool(agent=transport), AgentTool(agent=hotels)],
)
