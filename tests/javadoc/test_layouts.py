"""One API gives the same specs, whatever rendered it and however it was saved."""

import shutil

import pytest
from lxml import html

from javadoc.javadoc_inputs import JDKS, PAGES, archive, as_text, outline, pages_of, read

every_jdk = pytest.mark.parametrize("jdk", JDKS)


@pytest.fixture(scope="module")
def expected():
    return read(PAGES / "jdk8")


def test_the_specs_of_the_fixture(expected):
    assert outline(expected) == {
        "Blur2dImpl": [
            "Blur2dImpl()",
            "Blur2dImpl(const demo::BlurOptions<2>& options_)",
            "Blur2dImpl(torch::ExpandingArray<4> radius, double sigma = ?)",
            "at::Tensor forward(const at::Tensor& input, const std::optional<std::vector<int64_t>>&"
            " size = c10::optional<std::vector<int64_t> >(c10::nullopt), bool exact = ?)",
            'void label(std::string text, std::string& tag = std::string("a, b"))',
            "void resize(std::vector<int64_t> sizes)",
            "std::shared_ptr<torch::nn::Module> child(demo::Edge edge)",
            "static int64_t count()",
            "static demo::Blur2d from_kernel(const at::Tensor& kernel)",
        ],
        "Blur2dImplBase": [
            "demo::BlurOptions<2> options",
            "int64_t calls",
            "double gain",
            "void pretty_print(std::ostream& stream)",
        ],
        "Blur2dOptions": [
            "BlurOptions(int64_t size)",
            "option torch::ExpandingArray<2> radius",
            "option double sigma",
            "option bool normalize",
            "option std::optional<std::vector<int64_t>> size",
        ],
        "Edge": ["Wrap = 0", "Mirror = 1"],
        "native": ["int native()"],
        "sharpen": ["at::Tensor sharpen(const at::Tensor& input, double amount = ?)"],
    }


def test_the_java_classes_of_a_module_join(expected):
    module, base = expected[:2]
    assert list(map(str, module.bases)) == [
        "demo::BlurImpl<2, demo::Blur2dImpl>",
        "torch::nn::Cloneable<demo::Blur2dImpl>",
        "torch::nn::Module",
    ]
    assert (str(module.holder), module.methods[-1].on_holder) == ("demo::Blur2d", True)
    assert (module.base_only, base.base_only) == (False, True)


@every_jdk
def test_a_folder_or_its_pages_one_by_one(jdk, expected):
    assert read(PAGES / jdk) == read(*(PAGES / jdk).iterdir()) == expected


@every_jdk
@pytest.mark.parametrize("name", ["api.jar", "api.zip", "download"])
def test_an_archive_is_read_in_place(jdk, name, expected, tmp_path):
    members = {f"../a/{page}": data for page, data in pages_of(jdk).items()}
    members |= {"index.html": "<html></html>", "a/class-use/Tensor.html": "<html></html>"}
    (tmp_path / "é x").mkdir()
    path = archive(tmp_path / "é x" / name, members)
    assert read(path) == expected
    assert [each for each in tmp_path.rglob("*") if each.is_file()] == [path]


@every_jdk
def test_pages_saved_as_text(jdk, expected, tmp_path):
    for name, data in pages_of(jdk).items():
        (tmp_path / name).with_suffix(".txt").write_text(as_text(data))
    assert read(tmp_path) == expected


@every_jdk
def test_the_page_of_a_base_yields_its_class(jdk):
    module, base = read(PAGES / jdk / "Blur2dImplBase.html")
    assert (module.name, module.bases) == ("Blur2dImpl", (base.cpp,))
    assert outline([base])["Blur2dImplBase"][:2] == ["? options", "int64_t calls"]


@pytest.mark.parametrize("suffix", [".html", ".txt"])
@pytest.mark.parametrize(
    "resave",
    [
        lambda text: text.replace("\n", "\r\n"),
        lambda text: "\ufeff" + text,
        lambda text: "\n\n" + text.replace("\n", "\n\n"),
    ],
    ids=["crlf", "bom", "blank-lines"],
)
def test_line_ends_and_byte_order_marks(resave, suffix, expected, tmp_path):
    for name, data in pages_of("jdk8").items():
        text = as_text(data) if suffix == ".txt" else data.decode()
        (tmp_path / name).with_suffix(suffix).write_bytes(resave(text).encode())
    assert read(tmp_path) == expected


@every_jdk
def test_pages_saved_by_a_browser(jdk, expected, tmp_path):
    for name, data in pages_of(jdk).items():
        title = f"{name.removesuffix('.html')} (Demo 1.0 API)"
        tree = html.tostring(html.fromstring(data.decode()), encoding="unicode")
        (tmp_path / f"{title}.htm").write_text(f"<!-- saved from url=(0004)demo -->\n{tree}")
        (tmp_path / f"{title}_files").mkdir()
        (tmp_path / f"{title}_files" / "Frame.html").write_text("<html></html>")
    assert read(tmp_path) == expected


def test_the_later_input_wins(tmp_path):
    page = shutil.copy(PAGES / "jdk17/Blur2dOptions.html", tmp_path / "new.html")
    page.write_text(page.read_text().replace("sigma", "spread"))
    assert "option double spread" in outline(read(PAGES / "jdk8", page))["Blur2dOptions"]
    assert "option double sigma" in outline(read(page, PAGES / "jdk8"))["Blur2dOptions"]
