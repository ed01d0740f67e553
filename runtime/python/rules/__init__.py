"""What the overrides for libtorch name, as `_rt.rules.<name>`, where one line would not do."""

from .arguments import as_list, detached, for_each_dimension, sized_for, whole_shape
from .attention import is_boolean, merges_inputs, warn_if_all_masked
from .differences import dilates, pads_in_reverse, warn_if_complex
from .shapes import explaining_unbatched, lstm_weights_misfit, unbatched

__all__ = [
    "as_list",
    "detached",
    "dilates",
    "explaining_unbatched",
    "for_each_dimension",
    "is_boolean",
    "lstm_weights_misfit",
    "merges_inputs",
    "pads_in_reverse",
    "sized_for",
    "unbatched",
    "warn_if_all_masked",
    "warn_if_complex",
    "whole_shape",
]
