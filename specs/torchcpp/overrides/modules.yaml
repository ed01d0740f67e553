# Where a module's arguments differ between torch.nn and C++ in more than their names.
format: 1
overrides:
  - match: [nn.Identity]
    signature: "*args, **kwargs"

  - match: [nn.Hardshrink, nn.Softshrink]
    arguments:
      lambd: {to: lambda}

  - match: ["nn.MaxPool?d", "nn.AdaptiveMaxPool?d", "nn.FractionalMaxPool?d"]
    arguments:
      return_indices: {keep: true}
    members:
      forward:
        redirects: [{when: self.return_indices, to: forward_with_indices}]

  - match: ["nn.MaxUnpool?d"]
    members:
      forward:
        arguments:
          output_size:
            value: _rt.rules.whole_shape(output_size, len(self.kernel_size))

  - match: [nn.LayerNorm]
    arguments:
      normalized_shape:
        value: _rt.rules.as_list(normalized_shape)
        annotation: builtins.int | collections.abc.Sequence[builtins.int]

  - match: [nn.Unflatten]
    arguments:
      unflattened_size: {to: sizes}

  # C++ wants a size or factor for each dimension, and only the input tells how many there are.
  - match: [nn.Upsample]
    arguments:
      size:
        value: _rt.rules.as_list(size)
        annotation: builtins.int | collections.abc.Sequence[builtins.int]
      scale_factor:
        value: _rt.rules.as_list(scale_factor)
        annotation: builtins.float | collections.abc.Sequence[builtins.float]
    members:
      forward:
        within: _rt.rules.sized_for(self, input)

  - match: [nn.Embedding, nn.EmbeddingBag]
    arguments:
      _weight: {value: _rt.rules.detached(_weight)}
    members:
      from_pretrained:
        arguments:
          embeddings: {value: _rt.rules.detached(embeddings)}

  - match: [nn.CTCLoss]
    members:
      forward:
        arguments:
          input_lengths:
            value: torch.as_tensor(input_lengths)
            annotation: torch.Tensor | collections.abc.Sequence[builtins.int] | builtins.int
          target_lengths:
            value: torch.as_tensor(target_lengths)
            annotation: torch.Tensor | collections.abc.Sequence[builtins.int] | builtins.int

  - match: [nn.AdaptiveLogSoftmaxWithLoss]
    needs: [torch::nn::SequentialImpl]

  - match: [nn.RNN]
    signature: >-
      input_size, hidden_size, num_layers=1, nonlinearity='tanh', bias=True, batch_first=False,
      dropout=0.0, bidirectional=False, device=None, dtype=None
  - match: [nn.GRU]
    signature: >-
      input_size, hidden_size, num_layers=1, bias=True, batch_first=False, dropout=0.0,
      bidirectional=False, device=None, dtype=None
  - match: [nn.LSTM]
    signature: >-
      input_size, hidden_size, num_layers=1, bias=True, batch_first=False, dropout=0.0,
      bidirectional=False, proj_size=0, device=None, dtype=None
  - match: [nn.RNN, nn.GRU, nn.LSTM]
    members:
      forward: {also: [forward_with_packed_input]}
      to: {skip: "Python's to() converts the module, and leaves integer buffers alone"}

  - match: [nn.Transformer, nn.TransformerEncoderLayer, nn.TransformerDecoderLayer]
    defaults: {activation: relu}
  - match: [nn.Transformer]
    needs: [torch::nn::TransformerEncoderImpl, torch::nn::TransformerDecoderImpl]
  - match: [nn.TransformerEncoder]
    arguments:
      enable_nested_tensor: {ignore: true}
      mask_check: {ignore: true}
    members:
      forward:
        arguments:
          is_causal: {only: [null, false]}
  - match: [nn.TransformerDecoder, nn.Transformer]
    members:
      forward:
        arguments:
          tgt_is_causal: {only: [null, false]}
  - match: [nn.Transformer]
    members:
      forward:
        arguments:
          src_is_causal: {only: [null, false]}
