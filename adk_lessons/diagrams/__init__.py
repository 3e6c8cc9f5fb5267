"""Pictures of what happened. Nothing here imports ADK or reaches the network."""
