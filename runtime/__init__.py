"""The C++ and Python that every generated package gets a copy of. README.md describes them."""
