"""What a user may say of how a table is written. Whatever is left as None is worked out from the file."""

from typing import Annotated, Literal

from pydantic import AfterValidator

from mcsel.base.settings import Settings, Several, Text

_NAMED_SEPARATORS = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}


def _text_encoding(name: str) -> str:
    try:
        "a".encode(name)
    except (LookupError, ValueError):
        raise ValueError(f"{name!r} is no text encoding; some are utf-8, utf-16-le, cp1250 and shift_jis") from None
    return name


def _one_character(separator: str) -> str:
    separator = _NAMED_SEPARATORS.get(separator.lower(), separator.strip(" ") or separator[:1])
    if len(separator) != 1 or separator.isalnum() or separator in '"\r\n':
        raise ValueError(f"should be one punctuation mark, `tab` or `space`, not {separator!r}")
    return separator


TextEncoding = Annotated[str, AfterValidator(_text_encoding)]
Separator = Annotated[str, AfterValidator(_one_character)]
DecimalMark = Literal[".", ","]


class Dialect(Settings):
    encoding: TextEncoding | None = None
    separator: Separator | None = None
    decimal: DecimalMark | None = None
    missing: Several[Text] | None = None
