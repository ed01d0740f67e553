"""Readers turn one kind of source (Javadoc, C++ headers, torch itself) into the model."""
