"""Runs the stages in order, and moves their results to and from the disk.

`running` is the only module that knows all the settings, and it hands each stage what that uses.
A run with nothing to do must start quickly, so it imports the readers, the plan and Jinja only
when it needs them.
"""
