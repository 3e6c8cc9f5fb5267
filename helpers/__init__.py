"""A small tracer for Google's ADK. It draws who talks to whom, as a Mermaid sequence diagram.

    tracer = await talk(root_agent, "Find me a train.", "And a hotel?")

Start with tracer.py, which turns a run into arrows. picture.py draws them, and notebook.py shows
the picture live. You can copy this folder into a project that has google-adk and mermaid-py.

It masks nothing: a secret in a message, a reply or an error appears in the picture.
"""

from .tracer import Tracer as Tracer
from .tracer import talk as talk

# isort: split
# For older programs, which import the course kit as helpers. In your copy, delete the next line.
from .forwarding import __dir__, __getattr__  # noqa: F401
