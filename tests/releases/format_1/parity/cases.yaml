format: 1
shared:
  - &rows {randn: [3, 4]}
pairs:
  - names: nn.Linear
    args: {in_features: 4, out_features: 2}
    inputs: [*rows]
    vary: {bias: [false]}
    unbatched: true
  - names: [nn.AvgPool1d, nn.AvgPool2d]
    args: {kernel_size: 2}
    inputs: [{by_dims: [{rand: [1, 2, 4]}, {signs: [1, 2, 4, 4], scale: 2, dtype: float64}]}]
    cases: [{label: strided, args: {stride: 1}, only: "*1d"}]
  - names: nn.Softplus
    twin: torch.nn.LeakyReLU
    twin_args: {negative_slope: 0.5}
    inputs: [{tensor: [[1.0, -2.0]]}]
  - names: nn.SiLU
    inputs: [*rows]
    vary: {inplace: [true]}
  - names: nn.functional.kl_div
    inputs: [{log_probabilities: [2, 3]}, {probabilities: [2, 3]}]
    keywords: {reduction: sum}
  - names: nn.Embedding
    args: {num_embeddings: 5, embedding_dim: 2}
    inputs: [{randint: [3], high: 5}]
  - names: nn.GRU
    args: {input_size: 4, hidden_size: 2}
    inputs: [{packed: {randn: [3, 2, 4]}, lengths: [2, 3]}]
  - names: nn.TransformerEncoder
    args:
      encoder_layer:
        module: TransformerEncoderLayer
        args: {d_model: 4, nhead: 2, dim_feedforward: 4, dropout: 0.0, activation: {torch: tanh}}
      num_layers: 1
    inputs: [{randn: [3, 2, 4]}]
  - names: nn.utils.clip_grad_value_
    inputs: [{list: [{randn: [3], grad: {randn: [3]}}]}, 0.1]
known:
  - cases: "nn.Softplus: *"
    aspects: [output, input gradients]
    reason: it is another function
