"""What is known of the standard library's types and torch's, as they are spelled in specs."""

import re

from torchbindgen.model.cpp_type import CppType

MODULE = CppType("torch::nn::Module")
TENSOR = CppType("at::Tensor")
STRING = CppType("std::string")
C_STRING = CppType("*", (CppType("char", const=True),))
ANY_MODULE = "torch::nn::AnyModule"
HOLDER = "torch::nn::ModuleHolder"
TAGS = "torch::enumtype"
IVALUE = CppType("c10::IValue")
SCRIPT_MODULE = CppType("torch::jit::Module")
AUTOGRAD_FUNCTION = "torch::autograd::Function"
DATASETS = "torch::data::datasets"
BATCH_DATASET = f"{DATASETS}::BatchDataset"
EXAMPLE = "torch::data::Example"

# The integer types, with the bits that each needs to hold its values as a signed number.
INTEGERS = {
    **{"char": 8, "int8_t": 8, "uint8_t": 9, "short": 16, "unsigned short": 17, "int": 32},
    **{"unsigned int": 33, "int64_t": 64, "long long": 64, "size_t": 65, "unsigned long long": 65},
}
FLOATS = frozenset({"float", "double", "long double"})
BYTES = frozenset({"char", "int8_t", "uint8_t", "std::byte"})

_DEVICE = "torch.device | builtins.str"
_PACKED = "torch.nn.utils.rnn.PackedSequence"
_TENSOR_OPTIONS = "builtins.dict[builtins.str, builtins.object]"
# What each accepts, and what it gives.
VALUES: dict[str, tuple[str, str]] = {
    **dict.fromkeys(INTEGERS, ("builtins.int", "builtins.int")),
    **dict.fromkeys(FLOATS, ("builtins.float", "builtins.float")),
    **dict.fromkeys(("c10::Half", "c10::BFloat16"), ("builtins.float", "builtins.float")),
    "std::byte": ("builtins.int", "builtins.int"),
    "bool": ("builtins.bool", "builtins.bool"),
    "std::string": ("builtins.str", "builtins.str"),
    "c10::Scalar": ("builtins.complex", "builtins.float"),
    "c10::ScalarType": ("torch.dtype", "torch.dtype"),
    "c10::Device": (_DEVICE, "torch.device"),
    "c10::DeviceType": (_DEVICE, "torch.device"),
    "c10::TensorOptions": (f"torch.dtype | {_DEVICE} | {_TENSOR_OPTIONS}", _TENSOR_OPTIONS),
    "at::Generator": ("torch.Generator", "torch.Generator"),
    "torch::nn::utils::rnn::PackedSequence": (_PACKED, _PACKED),
}
DURATION = "std::chrono::duration"
TIME_POINT = "std::chrono::time_point"
_PATH = "builtins.str | os.PathLike[builtins.str]"
_OF_TORCH = "torch/csrc/utils/pybind.h"
# The header of each one's pybind11 caster, what that accepts, and what it gives.
CASTERS: dict[str, tuple[str, str, str]] = {
    "std::filesystem::path": ("pybind11/stl/filesystem.h", _PATH, "pathlib.Path"),
    DURATION: ("pybind11/chrono.h", "datetime.timedelta | builtins.float", "datetime.timedelta"),
    TIME_POINT: ("pybind11/chrono.h", "datetime.datetime", "datetime.datetime"),
    "std::complex": ("pybind11/complex.h", "builtins.complex", "builtins.complex"),
    "std::monostate": ("pybind11/stl.h", "None", "None"),
    "std::valarray": (
        "pybind11/stl.h",
        "collections.abc.Sequence[typing.Any]",
        "builtins.list[typing.Any]",
    ),
    "std::basic_string": ("pybind11/pybind11.h", "builtins.str", "builtins.str"),  # wide ones
    "c10::complex": (_OF_TORCH, "builtins.complex", "builtins.complex"),
    "c10::Layout": (_OF_TORCH, "torch.layout", "torch.layout"),
    "c10::MemoryFormat": (_OF_TORCH, "torch.memory_format", "torch.memory_format"),
    "c10::Storage": (_OF_TORCH, "torch.UntypedStorage", "torch.UntypedStorage"),
    "c10::Stream": (_OF_TORCH, "torch.Stream", "torch.Stream"),
    "c10::SymInt": (_OF_TORCH, "builtins.int | torch.SymInt", "builtins.int | torch.SymInt"),
}
LISTS = frozenset({"std::vector", "std::deque", "std::list"})
SETS = frozenset({"std::set", "std::unordered_set"})
MAPS = frozenset({"std::map", "std::unordered_map"})
TUPLES = frozenset({"std::tuple", "std::pair"})
CONTAINERS = LISTS | SETS | MAPS
ARRAY = "std::array"
OPTIONAL = "std::optional"
FUNCTION = "std::function"
SHARED_PTR = "std::shared_ptr"
UNIQUE_PTR = "std::unique_ptr"
INTRUSIVE_PTR = "c10::intrusive_ptr"
OWNING_POINTERS = frozenset({SHARED_PTR, UNIQUE_PTR, INTRUSIVE_PTR})
VARIANT = "std::variant"
INITIALIZER_LIST = "std::initializer_list"
OPTIONAL_ARRAY_REF = "c10::OptionalArrayRef"
TORCH_LISTS = frozenset({"c10::List", "c10::SmallVector"})
TORCH_DICT = "c10::Dict"
STREAMS = frozenset({"std::istream", "std::ostream", "std::basic_iostream"})
SPAN = "std::span"
ARRAY_REF = "c10::ArrayRef"
ORDERED_DICT = "torch::OrderedDict"
EXPANDING = "torch::ExpandingArray"
EXPANDING_OPTIONAL = "torch::ExpandingArrayWithOptionalElem"
# Each shows elements that lie elsewhere.
VIEWS = frozenset({SPAN, ARRAY_REF, OPTIONAL_ARRAY_REF, INITIALIZER_LIST, "std::reference_wrapper"})
STRING_VIEW = "std::string_view"
NULLOPTS = ("std::nullopt", "c10::nullopt", "torch::nullopt")
# To make one of these is to make its elements, and to copy one of the next is to copy them.
BUILDING_ELEMENTS = TUPLES | {ARRAY, "[]"}
COPYING_ELEMENTS = frozenset(
    {*BUILDING_ELEMENTS, *CONTAINERS, OPTIONAL, VARIANT}
    | {"std::queue", "std::stack", "std::priority_queue", "std::forward_list", "std::valarray"}
    | {"std::multimap", "std::multiset", "std::unordered_multimap", "std::unordered_multiset"}
)
# Each holds values of its arguments' types, and nothing else.
HOLDING_VALUES = frozenset(
    {*COPYING_ELEMENTS, *TORCH_LISTS, ORDERED_DICT, TORCH_DICT, "std::atomic", "std::complex"}
)
# The arguments that containers and pointers have by default.
DEFAULT_POLICIES = frozenset(
    {"std::allocator", "std::char_traits", "std::default_delete"}
    | {"std::less", "std::equal_to", "std::hash"}
)
# The library's that are only bytes, whatever their arguments.
ONLY_BYTES = re.compile(
    r"std::(bitset|atomic_flag|chrono::(duration|time_point)|\w+_engine"
    r"|(?!discrete|piecewise)\w+_distribution)"
)
THREADS = frozenset({"std::thread", "std::jthread", "std::future", "std::shared_future"})
# The library's exceptions, each with what a class that derives from it also is in Python.
EXCEPTIONS = {
    **dict.fromkeys(("std::out_of_range", "c10::IndexError"), "IndexError"),
    **dict.fromkeys(("std::invalid_argument", "c10::ValueError"), "ValueError"),
    **dict.fromkeys(("std::exception", "std::runtime_error", "std::logic_error", "c10::Error"), ""),
    **dict.fromkeys(("std::domain_error", "std::length_error", "std::range_error"), ""),
    **dict.fromkeys(("std::overflow_error", "std::underflow_error", "std::system_error"), ""),
    **dict.fromkeys(("std::bad_alloc", "std::bad_cast", "std::ios_base::failure"), ""),
}

# A fresh one serves a copy as well as the original's would.
STATELESS = frozenset(
    {"std::mutex", "std::recursive_mutex", "std::shared_mutex", "std::condition_variable"}
)
LOCKS = STATELESS | {
    *("std::timed_mutex", "std::recursive_timed_mutex", "std::shared_timed_mutex"),
    "std::condition_variable_any",
}
UNCOPYABLE = STATELESS | {"std::atomic", "std::thread", "std::future", "std::promise"}
# Types that also take values meant for another overload, as a `double` takes an int.
WIDE = FLOATS | {"c10::Scalar", FUNCTION, ANY_MODULE, "c10::IValue"}
# C++ takes these by mutable reference to use them, and not to give a new one back.
INPUTS = frozenset({"at::Generator", FUNCTION, *STREAMS})


def is_converted(cpp: CppType) -> bool:
    """Whether a class that has a spec reaches Python as one of Python's own types."""
    outermost = cpp.scope or cpp
    templates = (ORDERED_DICT, EXPANDING, EXPANDING_OPTIONAL, ANY_MODULE, FUNCTION)
    return cpp.name in VALUES or outermost.name in templates or cpp.namespace == TAGS
