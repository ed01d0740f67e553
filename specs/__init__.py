"""The specs that ship with torchbindgen, a folder for each package."""
