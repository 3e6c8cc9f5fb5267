def only_once(tool, args, tool_context):
    key = f"temp:called_{tool.name}"
    if tool_context.state.get(key):
        return {"error": f"{tool.name} has answered already. Tell the traveller."}
    tool_context.state[key] = True


def my_team():
    hotels = LlmAgent(name="hotels", description="Finds hotels.", tools=[find_hotels])
    tools = [AgentTool(agent=make_transport()), AgentTool(agent=hotels)]
    return make_desk(tools=tools, before_tool_callback=only_once)
