# Where a function's arguments differ between torch.nn and C++ in more than their names.
format: 1
overrides:
  - match: [nn.functional.hardshrink, nn.functional.softshrink]
    arguments:
      lambd: {to: lambda}

  - match: [nn.functional.softmax, nn.functional.softmin, nn.functional.log_softmax]
    arguments:
      _stacklevel: {ignore: true}

  - match: [nn.functional.batch_norm]
    arguments:
      running_mean: {annotation: torch.Tensor | None}
      running_var: {annotation: torch.Tensor | None}

  - match: [nn.functional.ctc_loss]
    arguments:
      input_lengths:
        value: torch.as_tensor(input_lengths)
        annotation: torch.Tensor | collections.abc.Sequence[builtins.int] | builtins.int
      target_lengths:
        value: torch.as_tensor(target_lengths)
        annotation: torch.Tensor | collections.abc.Sequence[builtins.int] | builtins.int

  - match: [nn.functional.interpolate]
    arguments:
      size:
        value: _rt.rules.for_each_dimension(size, input)
        annotation: builtins.int | collections.abc.Sequence[builtins.int]
      scale_factor:
        value: _rt.rules.for_each_dimension(scale_factor, input)
        annotation: builtins.float | collections.abc.Sequence[builtins.float]

  - match: ["nn.functional.*max_pool?d_with_indices"]
    arguments:
      return_indices: {ignore: true}
  - match: ["nn.functional.*max_pool?d"]
    arguments:
      return_indices: {ignore: true}
    redirects: [{when: return_indices, to: "{name}_with_indices"}]

  - match: [nn.functional.max_unpool1d]
    arguments:
      output_size: {value: "_rt.rules.whole_shape(output_size, 1)"}
  - match: [nn.functional.max_unpool2d]
    arguments:
      output_size: {value: "_rt.rules.whole_shape(output_size, 2)"}
  - match: [nn.functional.max_unpool3d]
    arguments:
      output_size: {value: "_rt.rules.whole_shape(output_size, 3)"}

  - match: ["nn.utils.clip_grad_*"]
    arguments:
      foreach: {ignore: true}

  - match: [nn.utils.rnn.pack_padded_sequence]
    arguments:
      lengths:
        value: torch.as_tensor(lengths, dtype=torch.int64, device="cpu")
        annotation: torch.Tensor | collections.abc.Sequence[builtins.int]
