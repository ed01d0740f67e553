format: 1
instantiate:
  FillFloat: zoo::Fill<float>
overrides:
  - match: [Affine]
    refuse: [{when: options.features() > 1000, message: too many features}]
