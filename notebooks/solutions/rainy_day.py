def by_weather(node_input: str, ctx: Context):
    return Event(route="wet" if "rain" in node_input else "dry", output=users_message(ctx))


def my_day():
    return Workflow(
        name="day",
        edges=[
            ("START", weather(), by_weather),
            (by_weather, {"wet": dining(), "dry": sights()}),
        ],
    )
