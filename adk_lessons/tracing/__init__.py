"""What happened: ADK's events and callbacks become a Trace. See docs/internals.md."""
