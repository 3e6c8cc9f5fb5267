"""The offline model, a mock of a language model. docs/models.md lists its rules."""
