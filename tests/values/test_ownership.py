"""No sequence of calls reads freed memory. `make sanitize` runs these under AddressSanitizer."""

import copy
import gc
import weakref

import pytest
import torch

from isolation import isolated

LABEL = "x" * 64


def fresh(letter):
    """A string that nothing else keeps alive."""
    return "".join([letter] * 64)


def litter(models):
    """Takes over freed memory, so that reading it gives wrong values without a sanitizer too."""
    gc.collect()
    return [
        (models.Config(), models.Maker(), models.Viewer(fresh("z"), [9, 9]), fresh("z"))
        for _ in range(300)
    ]


def grow(shelf):
    for _ in range(100):
        shelf.add(0)


REFERENCES = {
    "from a method": lambda shelf: shelf.at(0),
    "by index": lambda shelf: shelf.items[0],
    "by iteration": lambda shelf: next(iter(shelf.items)),
    "const": lambda shelf: shelf.fixed_items()[0],
    "into a map": lambda shelf: shelf.find("a"),
    "by key": lambda shelf: shelf.named["a"],
}
UPHEAVALS = {
    "C++ grows it": grow,
    "C++ clears it": lambda shelf: shelf.clear(),
    "Python clears it": lambda shelf: (shelf.items.clear(), shelf.named.clear()),
    "Python assigns it": lambda shelf: (setattr(shelf, "items", []), setattr(shelf, "named", {})),
}


@pytest.mark.parametrize("upheaval", UPHEAVALS)
@pytest.mark.parametrize("reference", REFERENCES)
@isolated
def test_a_reference_into_a_container_works_or_raises(models, reference, upheaval):
    shelf = models.Shelf()
    shelf.add(5)
    shelf.find("a").scale = 5
    shelf.at(0).steps = shelf.find("a").steps = [1, 2]
    element = REFERENCES[reference](shelf)
    steps = element.steps
    UPHEAVALS[upheaval](shelf)
    _kept = litter(models)
    is_in_a_map = reference in ("into a map", "by key")
    is_moved = upheaval == "C++ clears it" or (upheaval == "C++ grows it" and not is_in_a_map)
    if is_moved and reference != "const":  # which is a copy
        with pytest.raises(ReferenceError):
            _ = element.scale
    else:
        assert (element.scale, element.label) == (5, LABEL)
    assert list(steps) == [1, 2]


@isolated
def test_a_write_after_a_reallocation_raises(models):
    shelf = models.Shelf()
    shelf.add(5)
    first = shelf.at(0)
    grow(shelf)
    with pytest.raises(ReferenceError):
        first.scale = 6
    assert shelf.snapshot().items[0].scale == 5


@isolated
def test_a_part_keeps_the_whole_alive(models):
    shelf = models.Shelf()
    shelf.add(5)
    shelf.sizes = [1, 2]
    element, main, fixed, sizes = shelf.at(0), shelf.main, shelf.fixed(), shelf.all_sizes()
    del shelf
    _kept = litter(models)
    assert element.label == main.label == fixed.label == LABEL and sizes == [1, 2]


@isolated
def test_a_constructor_keeps_a_reference(models):
    config = models.Config()
    borrower = models.Borrower(config)
    config.label = fresh("q")
    del config
    _kept = litter(models)
    assert borrower.label() == fresh("q")


@isolated
def test_a_constructor_keeps_views(models):
    viewer = models.Viewer(fresh("n"), [2, 3])
    _kept = litter(models)
    assert (viewer.text(), viewer.shape()) == (fresh("n"), [2, 3])


def test_a_copy_that_would_lose_a_view_is_refused(models):
    with pytest.raises(TypeError, match="cannot copy a Viewer whole"):
        copy.copy(models.Viewer(fresh("n"), [2, 3]))


@isolated
def test_a_module_keeps_its_arguments(models):
    reshaper = models.Reshaper(models.Config(scale=2), [3, 2])
    _kept = litter(models)
    assert reshaper(torch.ones(6)).tolist() == [[2, 2]] * 3


@isolated
def test_each_setter_and_field_keeps_its_latest_value(models):
    viewer = models.Viewer("", [])
    for letter in "ab":
        viewer.rename(fresh(letter))
        viewer.resize([4, ord(letter)])
        viewer.title = fresh(letter.upper())
    _kept = litter(models)
    assert (viewer.text(), viewer.titled()) == (fresh("b"), fresh("B"))
    assert viewer.shape() == [4, ord("b")]


@isolated
def test_a_setter_that_is_refused_leaves_the_last_value_alive(models):
    viewer = models.Viewer("", [])
    viewer.resize([4, 5])
    with pytest.raises(TypeError):
        viewer.resize([1, "two"])
    _kept = litter(models)
    assert viewer.shape() == [4, 5]


@isolated
def test_calls_in_a_loop_pile_nothing_up(models):
    before, wallet = models.Token.alive(), models.Wallet()
    for value in range(1000):
        wallet.hold(models.Token(value))
        wallet.peek(models.Token(-1))
    gc.collect()
    assert wallet.held() == 999
    assert models.Token.alive() - before <= 2
    del wallet
    assert models.Token.alive() == before


@isolated
def test_a_container_of_pointers_keeps_all_that_it_was_given(models):
    before, purse = models.Token.alive(), models.Purse()
    for value, letter in enumerate("aab", start=1):
        purse.add(models.Token(value))
        purse.label(fresh(letter))
    _kept = litter(models)
    assert (purse.total(), purse.labels()) == (6, list(map(fresh, "aab")))
    del purse, _kept
    assert models.Token.alive() == before


@isolated
def test_forward_does_not_keep_its_input(models):
    x = torch.ones(2)
    watch, heads = weakref.ref(x), models.Heads()
    heads(x)
    del x
    assert watch() is None


@isolated
def test_a_closure_keeps_its_object_and_no_longer(models):
    before, maker = models.Token.alive(), models.Maker()
    maker.label = fresh("m")
    getter = maker.getter()
    del maker
    litter(models)
    assert getter() == fresh("m")
    del getter
    assert models.Token.alive() == before


@isolated
def test_a_child_outlives_its_parent(models):
    net, x = models.Net(), torch.randn(2, 8)
    block = net.blocks[1]
    expected = block(x)
    del net
    _kept = litter(models)
    assert torch.equal(block(x), expected)


@isolated
def test_a_hook_cannot_replace_the_layer_that_is_running(models):
    stack, x = models.Stack(2), torch.ones(4)
    expected, other, refusals = stack(x), models.nn.Linear(4, 4), []

    def replace(*_):
        with pytest.raises(RuntimeError, match="while this thread is running it") as refusal:
            stack.layer0 = other
        refusals.append(str(refusal.value))
        gc.collect()

    stack.layer0.register_forward_pre_hook(replace)
    assert torch.equal(stack(x), expected)
    assert len(refusals) == 1
    stack.layer0 = other  # once the call has returned
    assert not torch.equal(stack(x), expected)
