# Causes that libtorch's own errors do not name.
format: 1
overrides:
  - match: [nn.MultiheadAttention, nn.Transformer, "nn.Transformer??coder", "nn.Transformer*Layer"]
    explain: &sequence ["_rt.rules.unbatched(2, batch_axis=1)"]
  - match: [nn.RNN, nn.GRU, nn.LSTM]
    explain: *sequence
  - match: [nn.AdaptiveLogSoftmaxWithLoss, nn.NLLLoss, nn.RNNCell, nn.GRUCell, nn.LSTMCell]
    explain: ["_rt.rules.unbatched(1)"]
  - match: [nn.Unfold]
    explain: ["_rt.rules.unbatched(3)"]

  - match: [nn.functional.nll_loss]
    within: _rt.rules.explaining_unbatched("nll_loss", input, 1)
  - match: [nn.functional.unfold]
    within: _rt.rules.explaining_unbatched("unfold", input, 3)
  - match: [nn.functional.multi_head_attention_forward]
    within: _rt.rules.explaining_unbatched("attention", query, 2, batch_axis=1)
