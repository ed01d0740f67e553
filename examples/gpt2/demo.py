"""Ports GPT-2's weights to the C++ model, looks inside it, tunes it, exports it and saves it."""

import argparse
from pathlib import Path

import gpt2
import onnxruntime
import peft
import torch
import transformers
from matplotlib.figure import Figure
from torch.export import Dim
from transformers.convert_slow_tokenizer import bytes_to_unicode

from torchbindgen import port_weights
from torchbindgen.testing import assert_parity

PUBLISHED = "distilbert/distilgpt2"
LESSON = "The best way to test a C++ model is to call it from Python and look inside every layer."
TUNING_STEPS = 20
SIZES = ("vocabulary", "context", "width", "heads", "depth")  # as generate.cpp reads them


def published_model():
    return (
        transformers.GPT2LMHeadModel.from_pretrained(PUBLISHED),
        transformers.AutoTokenizer.from_pretrained(PUBLISHED),
    )


def tiny_model():
    """Random weights, and a vocabulary of the printable characters with a few merges."""
    spelling = bytes_to_unicode()
    merges = [(spelling[ord(" ")], "t"), ("e", "s"), ("es", "t")]
    tokens = [*(spelling[byte] for byte in range(32, 127)), *map("".join, merges), "<|endoftext|>"]
    tokenizer = transformers.GPT2Tokenizer({t: i for i, t in enumerate(tokens)}, merges)
    config = transformers.GPT2Config(
        vocab_size=len(tokens),
        n_positions=128,
        n_embd=32,
        n_head=4,
        n_layer=2,
        initializer_range=0.2,
        bos_token_id=tokenizer.bos_token_id,
        eos_token_id=tokenizer.eos_token_id,
    )
    return transformers.GPT2LMHeadModel(config), tokenizer


def config_of(original):
    return gpt2.Config(
        vocabulary=original.config.vocab_size,
        context=original.config.n_positions,
        width=original.config.n_embd,
        heads=original.config.n_head,
        depth=original.config.n_layer,
    )


def compare(label, actual, expected):
    """Fails unless the logits agree to within a small fraction of the largest."""
    largest = expected.abs().max().item()
    torch.testing.assert_close(actual, expected, rtol=0, atol=1e-4 * largest)
    print(f"{label}: off by at most {(actual - expected).abs().max():.1e} in {largest:.1f}")


def port(original, model, tokenizer, prompt, count):
    """Step 1. The two models share no names, and they store their matrices transposed."""
    ids = torch.tensor([prompt])
    print(port_weights(original, model, ids))
    assert_parity(model, original, ids)
    print("Outputs and gradients agree.")
    with torch.no_grad():
        compare("Logits", model(ids), original(ids).logits)

    expected = original.generate(
        ids,
        attention_mask=torch.ones_like(ids),
        do_sample=False,
        max_new_tokens=count,
        eos_token_id=None,  # the C++ does not stop at the end of a text
    )[0].tolist()
    actual = model.generate(prompt, count)
    print(f"transformers: {tokenizer.decode(expected)!r}")
    print(f"C++:          {tokenizer.decode(actual)!r}")
    if actual != expected:
        raise SystemExit("The two texts differ.")


@torch.no_grad()
def look_inside(model, tokenizer, prompt, path):
    """Step 2. These layers are private members in C++, and only C++ calls them."""
    attention, streams, hooks = [], [], []
    for block in model.blocks:
        softmax = block.attention.softmax
        hooks.append(softmax.register_forward_hook(lambda _, x, y: attention.append(y[0].mean(0))))
        hooks.append(block.register_forward_hook(lambda _, x, y: streams.append(y[0])))
    model(torch.tensor([prompt]))
    for hook in hooks:
        hook.remove()
    if not len(attention) == len(streams) == len(model.blocks):
        raise SystemExit("Not every hook ran.")

    # What the model would predict if it ended after each block.
    logits = model.norm(torch.stack(streams)) @ model.tokens.weight.T
    confidence, guesses = logits.softmax(-1).max(-1)

    def words(ids):
        return [repr(tokenizer.decode([i]))[1:-1].strip().replace("$", r"\$") for i in ids]

    draw(attention, confidence, list(map(words, guesses.tolist())), words(prompt)).savefig(path)
    print(f"The hooks saw {len(streams)} blocks. The picture is {path}")


def draw(attention, confidence, guesses, words):
    figure = Figure(figsize=(11, 5.6), dpi=110, layout="constrained")
    top, bottom = figure.subfigures(2, height_ratios=(1, 1.2))
    positions, names = range(len(words)), [f"blocks.{i}" for i in range(len(attention))]

    top.suptitle("Attention in each C++ block, averaged over its heads")
    panels = top.subplots(1, len(attention), sharey=True)
    for axes, name, weights in zip(panels, names, attention, strict=True):
        image = axes.imshow(weights, cmap="Blues", vmin=0, vmax=1)
        axes.set_title(name, fontsize=10)
        axes.set_xticks(positions, words, rotation=90, fontsize=8)
        axes.set_yticks(positions, words, fontsize=8)
    top.colorbar(image, ax=panels, shrink=0.7, pad=0.01, label="weight")

    bottom.suptitle("The next token that the model would choose after each block")
    axes = bottom.subplots()
    image = axes.imshow(confidence, cmap="Oranges", vmin=0, vmax=1, aspect="auto")
    axes.set_xticks(positions, words)
    axes.set_yticks(range(len(names)), names)
    for row, line in enumerate(guesses):
        for column, word in enumerate(line):
            color = "white" if confidence[row, column] > 0.6 else "black"
            axes.text(column, row, word, ha="center", va="center", fontsize=9, color=color)
    bottom.colorbar(image, pad=0.01, label="probability")
    return figure


def tune(model, lesson):
    """Step 3. peft wraps the C++ layers in its own Python modules, and C++ then calls those."""
    ids = torch.tensor([lesson])
    tuned = peft.get_peft_model(model, peft.LoraConfig(target_modules=["qkv", "up", "down"]))
    tuned.print_trainable_parameters()
    optimizer = torch.optim.Adam([p for p in tuned.parameters() if p.requires_grad], lr=3e-3)
    losses = []
    for step in range(TUNING_STEPS + 1):
        loss = torch.nn.functional.cross_entropy(tuned(ids)[0, :-1], ids[0, 1:])
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        losses.append(loss.item())
        if step % 5 == 0:
            print(f"step {step}: loss {losses[-1]:.3f}")
    if not losses[-1] < losses[0]:
        raise SystemExit("The loss did not fall.")

    with torch.no_grad():
        expected = tuned(ids)
        merged = tuned.merge_and_unload()
        compare("Merged logits", merged(ids), expected)
    return merged


def export(model, vocabulary, path):
    """Step 4. The C++ reads both sizes with x.size(), which would fix them in torch.export."""
    shapes = [{0: Dim("batch", max=8), 1: Dim("length", max=64)}]
    program = gpt2.export(model, (torch.randint(vocabulary, (3, 7)),), dynamic_shapes=shapes)
    torch.onnx.export(program, f=path, input_names=["ids"], output_names=["logits"], verbose=False)
    session = onnxruntime.InferenceSession(path)
    for shape in (2, 2), (5, 19), (8, 64):
        ids = torch.randint(vocabulary, shape)
        (logits,) = session.run(None, {"ids": ids.numpy()})
        with torch.no_grad():
            compare(f"onnxruntime at {shape}", torch.from_numpy(logits), model(ids))


def save(model, config, tokenizer, folder):
    """Step 5. These are the three files that generate.cpp reads."""
    gpt2.save(model, folder / "weights.pt")
    (folder / "config.txt").write_text(" ".join(str(getattr(config, size)) for size in SIZES))
    byte_of = {character: byte for byte, character in bytes_to_unicode().items()}
    tokens = tokenizer.convert_ids_to_tokens(list(range(config.vocabulary)))
    lines = [bytes(byte_of[character] for character in token).hex() for token in tokens]
    (folder / "vocabulary.txt").write_text("\n".join(lines))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tiny", action="store_true", help="use a tiny random model")
    parser.add_argument("folder", type=Path, help="where to write the results")
    parser.add_argument("prompt", help="the text to continue, in ASCII")
    parser.add_argument("count", type=int, help="how many tokens to add to it")
    arguments = parser.parse_args()
    folder, count = arguments.folder, arguments.count
    folder.mkdir(parents=True, exist_ok=True)

    torch.manual_seed(0)
    original, tokenizer = tiny_model() if arguments.tiny else published_model()
    config, prompt = config_of(original), tokenizer.encode(arguments.prompt)
    model = gpt2.GPT2(config).eval()

    print("\n1. Port the weights from transformers", flush=True)
    port(original.eval(), model, tokenizer, prompt, count)
    del original

    print("\n2. Look inside with hooks", flush=True)
    look_inside(model, tokenizer, prompt, folder / "layers.png")

    print("\n3. Tune with LoRA, and merge", flush=True)
    model = tune(model, tokenizer.encode(LESSON))

    print("\n4. Export to ONNX with a dynamic batch and length", flush=True)
    export(model, config.vocabulary, folder / "gpt2.onnx")

    print("\n5. Save for the C++ program", flush=True)
    save(model, config, tokenizer, folder)
    text = tokenizer.decode(model.generate(prompt, count), clean_up_tokenization_spaces=False)
    (folder / "from_python.txt").write_text(f"{text}\n", encoding="utf-8")


if __name__ == "__main__":
    main()
