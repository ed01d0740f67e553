"""Runs the stages in order, and moves their results to and from the disk.

A run with nothing to do must start quickly, so only `parsing` and `generating` import the readers,
the plan and Jinja, and `running` imports those two only when it needs them.
"""
