"""What C++ accepts as a name. Names from the pages end up in generated code and in file names."""

import re

_KEYWORDS = re.compile(
    "alignas|alignof|and|and_eq|asm|auto|bitand|bitor|bool|break|case|catch|char|char8_t|char16_t"
    "|char32_t|class|co_await|co_return|co_yield|compl|concept|const|const_cast|consteval"
    "|constexpr|constinit|continue|decltype|default|delete|do|double|dynamic_cast|else|enum"
    "|explicit|export|extern|false|float|for|friend|goto|if|inline|int|long|mutable|namespace|new"
    "|noexcept|not|not_eq|nullptr|operator|or|or_eq|private|protected|public|register"
    "|reinterpret_cast|requires|return|short|signed|sizeof|static|static_assert|static_cast"
    "|struct|switch|template|this|thread_local|throw|true|try|typedef|typeid|typename|union"
    "|unsigned|using|virtual|void|volatile|wchar_t|while|xor|xor_eq"
)
_FUNDAMENTAL = re.compile(
    r"((un)?signed|short|long|int|char|double| )+|void|bool|float|(wchar|char\d+)_t"
    r"|(u?int(\d+|ptr|max)|s?size|ptrdiff)_t"
)


def is_fundamental(name: str) -> bool:
    return _FUNDAMENTAL.fullmatch(name) is not None


def is_identifier(name: str) -> bool:
    return name.isidentifier() and not _KEYWORDS.fullmatch(name)


def is_qualified_name(name: str) -> bool:
    return all(map(is_identifier, name.split("::")))
