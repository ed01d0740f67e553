format: 1
overrides:
  - {match: [nn.Sequential], protocol: Sequential}
  - {match: [nn.ModuleList], protocol: ModuleList}
  - {match: [nn.ModuleDict], protocol: ModuleDict}
  - {match: [nn.ParameterList], protocol: ParameterList}
  - {match: [nn.ParameterDict], protocol: ParameterDict}
