"""Writing a model as one SavedModel. `nmt_export.export.export` is the entry point."""
