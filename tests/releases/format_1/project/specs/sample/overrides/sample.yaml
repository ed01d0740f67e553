format: 1
instantiate:
  Cube: sample::Power<3>
tags: {kReLU: rectifier}
types:
  - {type: const float*, via: at::Tensor, from_via: value.data_ptr<float>()}
  - type: sample::Celsius
    via: double
    from_via: sample::Celsius{value}
    to_via: value.degrees
cpp: |
  #include <filesystem>
overrides:
  - match: [Scale, "sample::ScaleImpl"]
    doc: Scales each feature.
    aliases: [layers.Gain]
    needs: [sample::LeakyImpl]
    state_order: [shift, weight]
    equal_is_shortcut: true
    refuse_state: [{when: "computes and self.weight.dim() != 1", message: the weight must be a vector}]
    members:
      debug_dump: {skip: writes to stdout}
      "run(int64_t)": {skip: takes a size}
      generator_: {rebuilt: true}
      run:
        rename: predict
        doc: Scales several times.
        defaults: {times: 5}
        redirects: [{when: times == 1, to: run_once}]
      run_once: {also: [run_pair]}
      forward:
        before: |
          self.calls = getattr(self, "calls", 0) + 1
          if x.dim() == 0:
              x = x[None]
        after: self.last_shape = tuple(x.shape)
        refuse: [{when: x.numel() == 0, message: the input is empty}]
        warn: [{when: x.dtype == torch.float16, message: half precision is inexact}]
  - match: [ScaleOptions]
    defaults: {gain: 3.0}
  - match: [Leaky]
    twin: torch.nn.LeakyReLU
    arguments:
      negative_slope: {to: slope, value: float(negative_slope), annotation: builtins.float}
      inplace: {keep: true}
  - match: [blend]
    rename: mix
    signature: start, end, weight=0.25, exact=True, verbose=False
    arguments:
      start: {to: from}
      end: {to: to}
      weight: {to: lambda}
      exact: {only: [true, null]}
      verbose: {ignore: true}
  - match: [Celsius]
    skip: crosses as a number
  - match: [nn.ModuleList]
    protocol: ModuleList
