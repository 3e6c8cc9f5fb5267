class CallCounter(BasePlugin):
    def __init__(self):
        super().__init__(name="counter")
        self.agents = []

    async def before_model_callback(self, *, callback_context, llm_request):
        self.agents.append(callback_context.agent_name)


app = App(name="travel", root_agent=agent_tool_team, plugins=[CallCounter()])
