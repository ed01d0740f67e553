"""Runs the stages in order, and moves their results to and from the disk.

A run with nothing to do must start quickly, so `running` imports the readers, the plan and Jinja
only when it needs them.
"""
