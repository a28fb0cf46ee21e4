"""The modules that every generated Triton package holds. A package gets an `__init__.py` of its own."""
