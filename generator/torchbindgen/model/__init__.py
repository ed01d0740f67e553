"""The frozen values that pass between the stages, and their YAML form."""
