"""The forwards of libtorch's transformer layers, step by step in Python.

libtorch's library makes the calls between these layers' children, where no hook or replacement
can reach. So while there is one, these functions run instead. Each calls the same bound children
as the C++ does, with the same values and in the same order, so the result is the same to the bit.

torch.nn's own forwards would not do. They turn a boolean padding mask into a float one, which C++
attention refuses, and they would change the result wherever the two libraries differ.

`Transformer` needs no function, as it holds its two halves in AnyModules, which can call Python.
"""

from collections.abc import Callable, Iterable
from typing import Any, Protocol

import torch
from torch import Tensor

Mask = Tensor | None
_Step = Callable[[Tensor], Tensor]
_Attention = Callable[..., tuple[Tensor, Tensor | None]]
_ACTIVATIONS: dict[str, _Step] = {
    "relu": torch.nn.functional.relu,
    "gelu": torch.nn.functional.gelu,
}


class _Options(Protocol):
    def activation(self) -> str | _Step: ...


class _TransformerLayer(Protocol):
    """An encoder's has no `multihead_attn`, `norm3` or `dropout3`."""

    options: _Options
    self_attn: _Attention
    multihead_attn: _Attention
    linear1: _Step
    linear2: _Step
    norm1: _Step
    norm2: _Step
    norm3: _Step
    dropout: _Step
    dropout1: _Step
    dropout2: _Step
    dropout3: _Step


class _Stack(Protocol):
    layers: Iterable[Callable[..., Tensor]]
    norm: _Step | None


def _encoder_layer(layer: _TransformerLayer, src: Tensor, mask: Mask, padding: Mask) -> Tensor:
    x = layer.norm1(src + layer.dropout1(_attend(layer.self_attn, src, src, mask, padding)))
    return layer.norm2(x + layer.dropout2(_feed_forward(layer, x)))


def _decoder_layer(
    layer: _TransformerLayer,
    tgt: Tensor,
    memory: Tensor,
    mask: Mask,
    memory_mask: Mask,
    padding: Mask,
    memory_padding: Mask,
) -> Tensor:
    x = layer.norm1(tgt + layer.dropout1(_attend(layer.self_attn, tgt, tgt, mask, padding)))
    recalled = _attend(layer.multihead_attn, x, memory, memory_mask, memory_padding)
    x = layer.norm2(x + layer.dropout2(recalled))
    return layer.norm3(x + layer.dropout3(_feed_forward(layer, x)))


def _encoder(encoder: _Stack, x: Tensor, mask: Mask, padding: Mask) -> Tensor:
    for layer in encoder.layers:
        x = layer(x, src_mask=mask, src_key_padding_mask=padding)
    return _normalised(encoder, x)


def _decoder(
    decoder: _Stack,
    x: Tensor,
    memory: Tensor,
    mask: Mask,
    memory_mask: Mask,
    padding: Mask,
    memory_padding: Mask,
) -> Tensor:
    for layer in decoder.layers:
        x = layer(
            x,
            memory,
            tgt_mask=mask,
            memory_mask=memory_mask,
            tgt_key_padding_mask=padding,
            memory_key_padding_mask=memory_padding,
        )
    return _normalised(decoder, x)


def _attend(
    attention: _Attention, query: Tensor, memory: Tensor, mask: Mask, padding: Mask
) -> Tensor:
    masks = {"attn_mask": mask, "key_padding_mask": padding}
    return attention(query, memory, memory, **masks, need_weights=False)[0]


def _feed_forward(layer: _TransformerLayer, x: Tensor) -> Tensor:
    chosen = layer.options.activation()
    activation = _ACTIVATIONS[chosen] if isinstance(chosen, str) else chosen
    return layer.linear2(layer.dropout(activation(layer.linear1(x))))


def _normalised(stack: _Stack, x: Tensor) -> Tensor:
    return x if stack.norm is None else stack.norm(x)


# By C++ class. Each takes the module, and then all the arguments of the C++ forward.
STEPS: dict[str, Callable[..., Any]] = {
    "torch::nn::TransformerEncoderLayerImpl": _encoder_layer,
    "torch::nn::TransformerDecoderLayerImpl": _decoder_layer,
    "torch::nn::TransformerEncoderImpl": _encoder,
    "torch::nn::TransformerDecoderImpl": _decoder,
}
