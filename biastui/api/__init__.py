"""The public functions, each a thin and typed way into the engine. Import them from `biastui`."""
