async def find_trains_in_time(city: City):
    """Find the next trains from Tokyo to a city."""
    return await asyncio.wait_for(find_trains_live(city), timeout=1)


def my_team():
    # After a transfer, only the child's own callback is asked.
    transport = make_transport(tools=[find_trains_in_time], on_tool_error_callback=own_up)
    return make_desk(sub_agents=[transport])
