"""What C++ compilers take for a name, which is more than Python does: `a$b`, or `x²`."""

import re

NAME = re.compile(r"(?!\d)(?:[\w$]|[^\s\x00-\x7f])+")
_KEYWORDS = """
alignas alignof and and_eq asm auto bitand bitor bool break case catch char char8_t char16_t
char32_t class co_await co_return co_yield compl concept const const_cast consteval constexpr
constinit continue decltype default delete do double dynamic_cast else enum explicit export extern
false float for friend goto if inline int long mutable namespace new noexcept not not_eq nullptr
operator or or_eq private protected public register reinterpret_cast requires return short signed
sizeof static static_assert static_cast struct switch template this thread_local throw true try
typedef typeid typename union unsigned using virtual void volatile wchar_t while xor xor_eq
"""
CPP_KEYWORDS = frozenset(_KEYWORDS.split())


def is_identifier(text: str) -> bool:
    """Whether its characters make an identifier. A keyword counts as one."""
    return text.isidentifier() or (text.isprintable() and NAME.fullmatch(text) is not None)
