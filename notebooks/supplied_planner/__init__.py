"""An agent folder for ADK. The team is in agent.py."""
