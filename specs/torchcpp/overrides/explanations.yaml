# Causes that libtorch's own errors do not name.
format: 1
overrides:
  - match: [nn.MultiheadAttention, nn.Transformer, "nn.Transformer??coder", "nn.Transformer*Layer"]
    explain: &sequence ["_rt.rules.unbatched(2, batch_axis=1)"]
  - match: [nn.RNN, nn.GRU, nn.LSTM]
    explain: *sequence
  - match: [nn.AdaptiveLogSoftmaxWithLoss]
    explain: ["_rt.rules.unbatched(1)"]
