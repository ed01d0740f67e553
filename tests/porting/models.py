"""Pairs of models that compute the same, and are written as differently as ports are."""

import torch
from torch import nn
from torch.nn import functional


def trained(model):
    """With no ones and zeros, which would hide a wrong match."""
    for name, tensor in model.state_dict().items():
        if not tensor.is_floating_point():
            tensor.fill_(7)
        elif "var" in name:
            tensor.uniform_(0.5, 2)
        else:
            tensor.add_(torch.randn_like(tensor) * (0.2 if tensor.dim() < 3 else 0.01))
    return model


def state(model):
    tensors = dict([*model.named_parameters(), *model.named_buffers()])
    return {name: tensor.detach().clone() for name, tensor in tensors.items()}


class Net(nn.Module):
    """A model of a function, which is given the model and the inputs."""

    def __init__(self, function, **members):
        super().__init__()
        self.function = function
        for name, member in members.items():
            setattr(self, name, member)

    def forward(self, *inputs):
        return self.function(self, *inputs)


def parameter(*shape):
    return nn.Parameter(torch.randn(shape))


def gpt2(**settings):
    """Its matrices are transposed. Its two embeddings and two of its layers are square."""
    from transformers import GPT2Config, GPT2LMHeadModel

    sizes = {"vocab_size": 16, "n_positions": 16, "n_embd": 16, "n_head": 2, "n_layer": 2}
    config = GPT2Config(**sizes, bos_token_id=0, eos_token_id=0, **settings)
    return trained(GPT2LMHeadModel(config))


class Attention(nn.Module):
    def __init__(self, width, heads, length):
        super().__init__()
        self.mix, self.qkv, self.heads = nn.Linear(width, width), nn.Linear(width, 3 * width), heads
        self.register_buffer("visible", torch.ones(length, length).tril())

    def forward(self, x):
        q, k, v = self.qkv(x).unflatten(2, (3, self.heads, -1)).transpose(1, 3).unbind(2)
        scores = q @ k.mT * q.size(-1) ** -0.5
        scores = scores.masked_fill(self.visible[: x.size(1), : x.size(1)] == 0, -torch.inf)
        return self.mix((scores.softmax(-1) @ v).transpose(1, 2).flatten(2))


class Block(nn.Module):
    def __init__(self, width, heads, length):
        super().__init__()
        self.feed = nn.Sequential(
            nn.LayerNorm(width),
            nn.Linear(width, 4 * width),
            nn.GELU("tanh"),
            nn.Linear(4 * width, width),
        )
        self.attend = nn.Sequential(nn.LayerNorm(width), Attention(width, heads, length))

    def forward(self, x):
        x = x + self.attend(x)
        return x + self.feed(x)


class Gpt(nn.Module):
    def __init__(self, words=16, length=16, width=16, heads=2, depth=2, tied=True):
        super().__init__()
        self.head, self.last = nn.Linear(width, words, bias=False), nn.LayerNorm(width)
        self.blocks = nn.Sequential(*(Block(width, heads, length) for _ in range(depth)))
        self.places, self.tokens = parameter(length, width), nn.Embedding(words, width)
        if tied:
            self.head.weight = self.tokens.weight

    def forward(self, ids):
        x = self.places[: ids.size(1)].clone() + self.tokens(ids)
        return self.head(self.last(self.blocks(x)))


def _conv(before, after, size, stride=1):
    return nn.Conv2d(before, after, size, stride, size // 2, bias=False)


class BasicBlock(nn.Module):
    def __init__(self, before, after, stride):
        super().__init__()
        self.conv1, self.bn1 = _conv(before, after, 3, stride), nn.BatchNorm2d(after)
        self.conv2, self.bn2 = _conv(after, after, 3), nn.BatchNorm2d(after)
        self.downsample = nn.Identity()
        if before != after:
            self.downsample = nn.Sequential(_conv(before, after, 1, stride), nn.BatchNorm2d(after))

    def forward(self, x):
        out = self.bn2(self.conv2(self.bn1(self.conv1(x)).relu_()))
        out += self.downsample(x)
        return out.relu_()


class ResNet(nn.Module):
    """ResNet-18, with the names that its published weights have."""

    def __init__(self, width=4, classes=5):
        super().__init__()
        self.conv1, self.bn1 = _conv(3, width, 7, 2), nn.BatchNorm2d(width)
        for index in range(4):
            before, after = width << max(index - 1, 0), width << index
            blocks = BasicBlock(before, after, 2 if index else 1), BasicBlock(after, after, 1)
            self.add_module(f"layer{index + 1}", nn.Sequential(*blocks))
        self.fc = nn.Linear(8 * width, classes)

    def forward(self, x):
        x = functional.max_pool2d(self.bn1(self.conv1(x)).relu_(), 3, 2, 1)
        x = self.layer4(self.layer3(self.layer2(self.layer1(x))))
        return self.fc(functional.adaptive_avg_pool2d(x, 1).flatten(1))


def flat_resnet(width=4, classes=5, norm=nn.BatchNorm2d):
    """One sequence, whose blocks compute their shortcuts first."""

    def unit(before, after, size, stride=1):
        return [_conv(before, after, size, stride), norm(after)]

    def block(before, after):
        stride = after // before
        return Net(
            lambda net, x: (net.skip(x) + net.body(x)).relu(),
            body=nn.Sequential(*unit(before, after, 3, stride), nn.ReLU(), *unit(after, after, 3)),
            skip=nn.Sequential(*(unit(before, after, 1, stride) if stride > 1 else [])),
        )

    widths = [width << (index // 2) for index in range(8)]
    return nn.Sequential(
        *unit(3, width, 7, 2),
        nn.ReLU(),
        nn.MaxPool2d(3, 2, 1),
        *map(block, [width, *widths], widths),
        Net(lambda net, x: x.mean((2, 3))),
        nn.Linear(8 * width, classes),
    )


def frozen_norm(channels):
    """Batch normalisation as detection models write it: four buffers, read in another order."""

    def normalise(net, x):
        scale = net.gamma * (net.spread + 1e-5).rsqrt()
        return x * scale + (net.beta - net.centre * scale)

    names = ("gamma", "beta", "centre", "spread")
    return Net(normalise, **{name: nn.Buffer(torch.ones(channels, 1, 1)) for name in names})
