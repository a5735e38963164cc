"""Settings that take one of a few names."""

from pydantic import BeforeValidator

ANY_CASE = BeforeValidator(lambda name: str(name).lower())
"""Annotates a `Literal` of lower-case names, which users may then type in any case."""
