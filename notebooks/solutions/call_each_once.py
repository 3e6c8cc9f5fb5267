def only_once(tool, args, tool_context):
    key = f"temp:called_{tool.name}"
    if tool_context.state.get(key):
        return {"error": f"{tool.name} has already answered. Reply to the traveller."}
    tool_context.state[key] = True
    return None


hotels = LlmAgent(name="hotels", model=MODEL, description="Finds hotels.", tools=[find_hotels])

my_desk = LlmAgent(
    name="desk",
    model=MODEL,
    tools=[AgentTool(agent=transport), AgentTool(agent=hotels)],
    before_tool_callback=only_once,
)
