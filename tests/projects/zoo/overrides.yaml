format: 1
instantiate:
  FillFloat: zoo::Fill<float>
