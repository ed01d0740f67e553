"""Jinja templates, and the runtime that each generated package gets a copy of."""
