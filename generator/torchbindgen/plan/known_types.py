"""The C++ types that the runtime converts, as they are spelled in specs."""

from torchbindgen.model.cpp_type import CppType

MODULE = CppType("torch::nn::Module")
TENSOR = CppType("at::Tensor")
C_STRING = CppType("*", (CppType("char", const=True),))
ANY_MODULE = "torch::nn::AnyModule"
HOLDER = "torch::nn::ModuleHolder"
TAGS = "torch::enumtype"

INTEGERS = frozenset(
    {"int", "int64_t", "size_t", "short", "unsigned int", "unsigned short", "int8_t", "uint8_t"}
    | {"char", "long long", "unsigned long long"}
)
FLOATS = frozenset({"float", "double", "long double"})

_DEVICE = "torch.device | builtins.str"
_PACKED = "torch.nn.utils.rnn.PackedSequence"
_TENSOR_OPTIONS = "builtins.dict[builtins.str, builtins.object]"
# What each accepts, and what it gives.
VALUES: dict[str, tuple[str, str]] = {
    **dict.fromkeys(INTEGERS, ("builtins.int", "builtins.int")),
    **dict.fromkeys(FLOATS, ("builtins.float", "builtins.float")),
    "bool": ("builtins.bool", "builtins.bool"),
    "std::string": ("builtins.str", "builtins.str"),
    "c10::Scalar": ("builtins.float", "builtins.float"),
    "c10::ScalarType": ("torch.dtype", "torch.dtype"),
    "c10::Device": (_DEVICE, "torch.device"),
    "c10::DeviceType": (_DEVICE, "torch.device"),
    "c10::TensorOptions": (f"torch.dtype | {_DEVICE} | {_TENSOR_OPTIONS}", _TENSOR_OPTIONS),
    "at::Generator": ("torch.Generator", "torch.Generator"),
    "torch::nn::utils::rnn::PackedSequence": (_PACKED, _PACKED),
}
LISTS = frozenset({"std::vector", "std::deque", "std::list"})
SETS = frozenset({"std::set", "std::unordered_set"})
MAPS = frozenset({"std::map", "std::unordered_map"})
TUPLES = frozenset({"std::tuple", "std::pair"})
ARRAY_REF = "c10::ArrayRef"
ORDERED_DICT = "torch::OrderedDict"
EXPANDING = "torch::ExpandingArray"
EXPANDING_OPTIONAL = "torch::ExpandingArrayWithOptionalElem"
# A fresh one serves a copy as well as the original's would.
STATELESS = frozenset(
    {"std::mutex", "std::recursive_mutex", "std::shared_mutex", "std::condition_variable"}
)


def is_converted(cpp: CppType) -> bool:
    """Whether a class that has a spec reaches Python as one of Python's own types."""
    outermost = cpp.scope or cpp
    templates = (ORDERED_DICT, EXPANDING, EXPANDING_OPTIONAL, ANY_MODULE)
    return cpp.name in VALUES or outermost.name in templates or cpp.namespace == TAGS
