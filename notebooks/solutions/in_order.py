def keep_forecast(node_input: str, ctx: Context):
    ctx.state["forecast"] = node_input
    return users_message(ctx)


def sum_up(node_input: str, forecast: str):
    return Event(message=f"{forecast} {node_input}")


def my_day():
    return Workflow(name="day", edges=[("START", weather(), keep_forecast, sights(), sum_up)])
