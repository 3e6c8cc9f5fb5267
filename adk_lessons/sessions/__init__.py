"""Sessions as files: reading those that ADK saved, and saving a diagram of each."""
