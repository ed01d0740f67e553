"""Finds torch and the compiler, drives CMake and Ninja, and explains their failures."""
