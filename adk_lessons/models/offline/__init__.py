"""The offline stand-in for a language model. docs/models.md lists its rules."""
