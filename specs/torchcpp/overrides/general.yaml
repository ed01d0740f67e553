# How libtorch's enum tags are spelled, and what is not for its users.
format: 1
tags:
  kBatchMean: batchmean
  kConv1D: conv1d
  kConv2D: conv2d
  kConv3D: conv3d
  kConvTranspose1D: conv_transpose1d
  kConvTranspose2D: conv_transpose2d
  kConvTranspose3D: conv_transpose3d
  kGRU: GRU
  kLSTM: LSTM
  kLeakyReLU: leaky_relu
  kNearestExact: nearest-exact
  kRNN_RELU: RNN_RELU
  kRNN_TANH: RNN_TANH
  kReLU: relu
overrides:
  - match: [torch::nn::AnyModulePlaceholder, torch::nn::AnyValue, torch::nn::NamedAnyModule]
    skip: part of how C++ erases a module's type, which Python needs no help with
  - match: ["torch::serialize::*"]
    skip: the package's save() and load() read and write archives
  - match: ["torch::nn::functions::*"]
    skip: libtorch does not export it; nn.CrossMapLRN2d calls it
  - match: [torch::optim::serialize]
    skip: libtorch does not export it; the package's save() and load() take optimizers
