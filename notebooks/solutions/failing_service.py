async def find_trains_in_time(city: City):
    """Find the next trains from Tokyo to a city."""
    return await asyncio.wait_for(find_trains_live(city), timeout=1)


my_transport = LlmAgent(
    name="transport",
    model=MODEL,
    description="Finds trains.",
    tools=[find_trains_in_time],
    on_tool_error_callback=on_tool_error,  # After a transfer, ADK does not call the parent's.
)

my_desk = LlmAgent(name="desk", model=MODEL, sub_agents=[my_transport])
