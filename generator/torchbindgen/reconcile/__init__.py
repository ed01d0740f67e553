"""Documented against declared: confirms, completes, and records drift."""

from torchbindgen.reconcile.merge import fit, reconcile

__all__ = ["fit", "reconcile"]
