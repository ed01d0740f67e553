# Where C++ gives other results than torch.nn and raises no error. docs/parity.md explains each.
format: 1
overrides:
  - match: [nn.MultiheadAttention]
    members:
      forward:
        warn:
          - when: getattr(attn_mask, "dtype", None) is torch.bool
            message: &boolean >-
              C++ adds a boolean attention mask to the scores instead of masking them, so nothing
              is hidden. Pass a float mask with -inf at the places to hide.
          # C++ compares by value to spot self-attention, then projects one tensor for both.
          # Equal views of one tensor pass their gradients on to it either way.
          - when: >-
              (key is not value or query is not key) and torch.is_grad_enabled()
              and all(map(_rt.has_values, (query, key, value))) and self._qkv_same_embed_dim
              and any(x is not key and (x.requires_grad or key.requires_grad)
              and (x._base is None or x._base is not key._base) and x.equal(key)
              for x in (value, query)) and key.equal(value)
            message: &merged >-
              C++ takes attention inputs that hold equal values for one tensor, and gives that one
              the gradients of all. Pass the very same tensor if they are meant to be one.
        # Only the result shows cheaply whether the two masks together hide a whole row.
        after: |
          if not need_weights and (attn_mask is not None or key_padding_mask is not None):
              if _rt.holds_nan(result[0]):
                  _rt.warn_parity(
                      "C++ attention gives NaN where every key is masked; torch.nn attends to nothing."
                  )
  - match: [nn.functional.multi_head_attention_forward]
    warn:
      - {when: 'getattr(options.attn_mask(), "dtype", None) is torch.bool', message: *boolean}
      - when: >-
          (key is not value or query is not key) and torch.is_grad_enabled()
          and all(map(_rt.has_values, (query, key, value))) and not options.use_separate_proj_weight()
          and any(x is not key and (x.requires_grad or key.requires_grad)
          and (x._base is None or x._base is not key._base) and x.equal(key)
          for x in (value, query)) and key.equal(value)
        message: *merged
    after: |
      masked = options.attn_mask() is not None or options.key_padding_mask() is not None
      if masked and not options.need_weights():
          if _rt.holds_nan(result[0]):
              _rt.warn_parity(
                  "C++ attention gives NaN where every key is masked; torch.nn attends to nothing."
              )
  - match: [nn.TransformerEncoderLayer]
    members:
      forward:
        warn: [&source {when: 'getattr(src_mask, "dtype", None) is torch.bool', message: *boolean}]
        after: |
          if src_mask is not None or src_key_padding_mask is not None:
              if _rt.holds_nan(result):
                  _rt.warn_parity(
                      "C++ attention gives NaN where every key is masked; torch.nn attends to nothing."
                  )
  - match: [nn.TransformerEncoder]
    members:
      forward:
        warn: [{when: 'getattr(mask, "dtype", None) is torch.bool', message: *boolean}]
        after: |
          if mask is not None or src_key_padding_mask is not None:
              if _rt.holds_nan(result):
                  _rt.warn_parity(
                      "C++ attention gives NaN where every key is masked; torch.nn attends to nothing."
                  )
  - match: [nn.TransformerDecoderLayer, nn.TransformerDecoder]
    members:
      forward:
        warn:
          - &target
            when: torch.bool in (getattr(tgt_mask, "dtype", None), getattr(memory_mask, "dtype", None))
            message: *boolean
        after: |
          masks = tgt_mask, memory_mask, tgt_key_padding_mask, memory_key_padding_mask
          if any(mask is not None for mask in masks):
              if _rt.holds_nan(result):
                  _rt.warn_parity(
                      "C++ attention gives NaN where every key is masked; torch.nn attends to nothing."
                  )
  - match: [nn.Transformer]
    members:
      forward:
        warn: [*source, *target]
        after: |
          masks = src_mask, tgt_mask, memory_mask
          masks += src_key_padding_mask, tgt_key_padding_mask, memory_key_padding_mask
          if any(mask is not None for mask in masks):
              if _rt.holds_nan(result):
                  _rt.warn_parity(
                      "C++ attention gives NaN where every key is masked; torch.nn attends to nothing."
                  )

  - match: [nn.Dropout2d]
    members:
      forward:
        warn:
          - when: self.training and getattr(input, "ndim", 4) != 4 and 0 < self.p < 1
            message: &channels >-
              C++ dropout2d takes input that is not 4-D for one sample, and drops along its first
              dimension; torch.nn drops along the second. Pass (N, C, H, W).
  - match: [nn.functional.dropout2d]
    warn:
      - when: getattr(input, "ndim", 4) != 4 and options.training() and 0 < options.p() < 1
        message: *channels

  - match: [nn.Conv2d, nn.Conv3d]
    warn:
      - when: >-
          options.padding() == "same" and options.padding_mode() != "zeros" and
          (spans := [d * (k - 1) for d, k in zip(options.dilation(), options.kernel_size())])
          != spans[::-1]
        message: >-
          With padding='same' and a padding_mode other than 'zeros', C++ pads the dimensions in
          reverse order, so an oblong kernel changes the output's size. Give the padding as numbers.

  - match: ["nn.ConvTranspose?d"]
    members:
      forward:
        warn:
          - when: >-
              output_size is not None
              and any(d > 1 and k > 1 for d, k in zip(self.dilation, self.kernel_size))
            message: >-
              C++ leaves dilation out when it works from output_size, so the output has another
              size. Set output_padding instead.

  - match: [nn.EmbeddingBag]
    warn:
      - when: options.padding_idx() is not None and options._weight() is None
        message: &padding >-
          C++ EmbeddingBag initialises the row at padding_idx at random; torch.nn zeroes it.
    members:
      reset_parameters:
        warn: [{when: self.padding_idx is not None, message: *padding}]
      forward:
        warn:
          - when: getattr(input, "ndim", 1) == 2 and self.include_last_offset
            message: &last_bag >-
              With include_last_offset and 2-D input, C++ returns one bag too few; torch.nn ignores
              the option there.
  - match: [nn.functional.embedding_bag]
    warn:
      - {when: 'getattr(input, "ndim", 1) == 2 and options.include_last_offset()', message: *last_bag}

  - match: ["nn.LPPool?d", "nn.functional.lp_pool?d"]
    warn:
      - when: abs(options.norm_type()) == float("inf")
        message: >-
          C++ does not treat an infinite norm_type as pooling by the extreme value, and returns
          ones. Use max pooling on the absolute values.

  - match: [nn.AdaptiveLogSoftmaxWithLoss]
    members:
      forward:
        warn:
          - when: torch.is_grad_enabled()
            message: >-
              C++ returns the adaptive softmax's `loss` as a plain number, through which no gradient
              flows. Train on `-result.output.mean()`.

  - match: [nn.utils.clip_grad_norm_]
    warn:
      - when: norm_type == 0
        message: >-
          With norm_type=0, C++ counts every parameter that has a gradient; torch.nn counts those
          whose gradient is not all zeros.

  - match: [optim.Adam, optim.AdamW, optim.Adagrad, optim.RMSprop]
    after: |
      if any(p.is_complex() for group in self.param_groups for p in group["params"]):
          _rt.warn_parity(
              "C++ squares complex gradients; torch.optim treats them as pairs of real numbers."
          )

  - match: [optim.StepLR]
    warn:
      - when: gamma != 1
        message: >-
          C++ StepLR lowers the rate one step() later than torch.optim's, which counts its own
          construction as a step. Call step() once more at the start, or use torch's StepLR.
