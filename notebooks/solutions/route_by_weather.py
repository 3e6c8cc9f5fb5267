def by_weather(node_input: str, ctx: Context):
    message = ctx.user_content.parts[0].text  # The next agent needs the city.
    if "rain" in node_input.lower():
        return Event(route="wet", output=message)
    return Event(route="dry", output=message)


root_agent = Workflow(
    name="day",
    edges=[
        ("START", weather, by_weather),
        (by_weather, {"wet": dining, "dry": sights}),
    ],
)
