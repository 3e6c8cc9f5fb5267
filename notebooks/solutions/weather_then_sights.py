def save_forecast(node_input: str, ctx: Context):
    ctx.state["forecast"] = node_input
    return ctx.user_content.parts[0].text  # sights needs the city from the user's message.


def reply_with_both(node_input: str, forecast: str):
    return Event(message=f"{forecast} {node_input}")


root_agent = Workflow(
    name="day",
    edges=[("START", weather, save_forecast, sights, reply_with_both)],
)
