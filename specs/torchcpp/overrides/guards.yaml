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

  - match: [nn.LSTM]
    refuse_state:
      - when: computes and _rt.rules.lstm_weights_misfit(self)
        message: the shapes of the LSTM's weights do not fit its sizes

  - match: [nn.init.orthogonal_]
    refuse:
      - when: torch.is_tensor(tensor) and tensor.shape[:1] == (0,)
        message: the tensor has no rows
