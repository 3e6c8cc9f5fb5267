dining = LlmAgent(
    name="dining",
    model=MODEL,
    description="Finds restaurants.",
    instruction="Find a restaurant that suits these needs: {needs?}",
    tools=[find_restaurants],
)

root_agent = LlmAgent(
    name="desk",
    model=MODEL,
    instruction="Store each special need with note_need. Ask dining about restaurants.",
    tools=[note_need, AgentTool(agent=dining)],
)
