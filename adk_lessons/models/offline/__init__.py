"""The offline model, a mock of a language model. docs/offline-model.md lists its rules."""
