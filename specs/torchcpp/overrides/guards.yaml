# Input on which libtorch would end the process. tests/modules/fuzzing.py looks for more.
format: 1
overrides:
  - match: [nn.MultiheadAttention]
    refuse: [{when: options.num_heads() < 1, message: num_heads must be positive}]
    refuse_state: [{when: self.num_heads < 1, message: num_heads must be positive}]
  - match: [nn.functional.multi_head_attention_forward]
    refuse: [{when: options.num_heads() < 1, message: num_heads must be positive}]
  - match: [nn.Transformer, "nn.Transformer*Layer"]
    refuse: [{when: options.nhead() < 1, message: nhead must be positive}]
    refuse_state: [{when: self.nhead < 1, message: nhead must be positive}]

  # oneDNN reads as much of each weight as the sizes of the input and the state imply.
  - match: [nn.LSTM]
    refuse_state:
      - when: >-
          computes and any(
          weight is not None and weight.shape != (4 * self.hidden_size, *columns)
          for width in [self.proj_size or self.hidden_size]
          for layer in range(self.num_layers)
          for kind, columns in [("bias_ih", []), ("bias_hh", []), ("weight_hh", [width]),
          ("weight_ih", [width * (1 + self.bidirectional) if layer else self.input_size])]
          for suffix in ("", "_reverse")
          for weight in [self._parameters.get(f"{kind}_l{layer}{suffix}")])
        message: the shapes of the LSTM's weights do not fit its sizes

  - match: [nn.init.orthogonal_]
    refuse:
      - when: torch.is_tensor(tensor) and tensor.shape[:1] == (0,)
        message: the tensor has no rows
