"""Reading the text of an expression. Nothing in it is ever run as Python."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

MAX_LENGTH, MAX_DEPTH = 10_000, 60

_TOKEN = re.compile(
    r"""(?P<number>(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?)
      | (?P<name>[^\W\d]\w*)
      | (?P<quoted>"[^"]*"|'[^']*'|`[^`]*`)
      | (?P<symbol>\*\*|//|&&|\|\||[<>=!]=|[-+*/%@^<>&|~!()\[\],.−])""",
    re.VERBOSE,
)
_SPELLINGS = {"^": "**", "−": "-", "&": "and", "&&": "and", "|": "or", "||": "or"}
_SPELLINGS |= {"~": "not", "!": "not", "and": "and", "or": "or", "not": "not"}

_COMPARISONS = ("<", "<=", ">", ">=", "==", "!=")
_LEVELS = (("or",), ("and",), ("not",), _COMPARISONS, ("+", "-"), ("*", "/", "//", "%", "@"))
_PRECEDENCE = {symbol: k for k, symbols in enumerate(_LEVELS) for symbol in symbols}
_SIGN = len(_LEVELS)
_PRECEDENCE["**"] = _SIGN + 1


class ExpressionError(KeyError, ValueError):
    """Text that is neither a field's name nor an expression. The message points at the slip."""

    def __str__(self) -> str:
        return str(self.args[0])


class Node(NamedTuple):
    """A "number", a "name", a "quoted" name, a "call" or a "symbol", and where its text lies."""

    kind: str
    text: str
    start: int
    end: int
    operands: tuple[Node, ...] = ()


def slip(text: str, start: int, end: int, cause: str) -> ExpressionError:
    """An error that shows the text, with carets under a part of it."""
    first, last = max(start - 50, 0), start + 50
    shown = "".join(each if each.isprintable() else " " for each in text[first:last])
    carets = " " * (start - first) + "^" * max(min(end, last) - start, 1)
    return ExpressionError(f"{cause}\n  {shown}\n  {carets}")


def parse(text: str, names: Sequence[str]) -> Node:
    """The tree of an expression.

    Args:
        names: Those of the fields. The longest that fits is one token, whatever its characters.
    """
    if len(text) > MAX_LENGTH:
        raise ExpressionError(f"an expression has at most {MAX_LENGTH:,} characters")
    parser = _Parser(text, _tokens(text, names))
    tree = parser.expression(0)
    if parser.next.kind != "end":
        raise parser.unexpected("an operator")
    return tree


def _tokens(text: str, names: Sequence[str]) -> list[Node]:
    tokens, start = list[Node](), 0
    while (start := len(text) - len(text[start:].lstrip())) < len(text):
        match = _TOKEN.match(text, start)
        end = match.end() if match else start
        follows_value = bool(tokens) and (tokens[-1].kind != "symbol" or tokens[-1].text in ").]")
        fitting = [name for name in names if _is_at(text, start, name) and not follows_value]
        if len(name := max(fitting, key=len, default="")) > end - start:
            tokens.append(Node("quoted", name, start, end := start + len(name)))
        elif not match:
            advice = {"=": ": compare with ==", **dict.fromkeys("\"'`", ": it is not closed")}
            cause = f"{text[start]!r} has no meaning here{advice.get(text[start], '')}"
            raise slip(text, start, start + 1, cause)
        elif match[0] in _SPELLINGS:
            tokens.append(Node("symbol", _SPELLINGS[match[0]], start, end))
        else:
            word = match[0][1:-1] if match.lastgroup == "quoted" else match[0]
            tokens.append(Node(str(match.lastgroup), word, start, end))
        start = end
    return [*tokens, Node("end", "", len(text), len(text))]


def _is_at(text: str, start: int, name: str) -> bool:
    """Whether the name is there, and does not stop within a word."""
    end = start + len(name)
    return text.startswith(name, start) and not re.fullmatch(r"\w\w", text[end - 1 : end + 1])


class _Parser:
    """Precedence climbing."""

    def __init__(self, text: str, tokens: list[Node]) -> None:
        self._text, self._tokens, self._depth = text, tokens[::-1], 0

    @property
    def next(self) -> Node:
        return self._tokens[-1]

    def unexpected(self, wanted: str) -> ExpressionError:
        token = self.next
        found = "the text ends" if token.kind == "end" else f"there is {token.text!r}"
        return slip(self._text, token.start, token.end, f"{wanted} should come here, but {found}")

    def expression(self, level: int) -> Node:
        """Operands, with the operators between them that bind at least as tightly as `level`."""
        self._depth += 1
        if self._depth > MAX_DEPTH:
            cause = f"an expression is nested at most {MAX_DEPTH} deep"
            raise slip(self._text, self.next.start, self.next.end, cause)
        left, compared = self._operand(), None
        while self.next.kind == "symbol" and self.next.text != "not":
            if (precedence := _PRECEDENCE.get(self.next.text, -1)) < level:
                break
            symbol = self._tokens.pop()
            right = self.expression(_SIGN if symbol.text == "**" else precedence + 1)
            if compared and symbol.text in _COMPARISONS:
                link = symbol._replace(operands=(compared, right))
                left = symbol._replace(text="and", operands=(left, link))
            else:
                left = symbol._replace(operands=(left, right))
            compared = right if symbol.text in _COMPARISONS else None
        self._depth -= 1
        return left

    def _operand(self) -> Node:
        token = self.next
        if self._take("-"):
            return token._replace(text="negative", operands=(self.expression(_SIGN),))
        if self._take("+"):
            return self.expression(_SIGN)
        if self._take("not"):
            return token._replace(operands=(self.expression(_PRECEDENCE["not"]),))
        value = self._atom()
        while (token := self.next).kind == "symbol" and token.text in ".[":
            self._tokens.pop()
            if token.text == ".":
                parts: tuple[Node, ...] = (self._word("name", "a component such as x"),)
            else:
                parts = self._listed(lambda: self._word("number", "a component's number"), "]")
            name = "." + ",".join(part.text.lower() for part in parts)
            value = Node("symbol", name, parts[0].start, parts[-1].end, (value,))
        return value

    def _atom(self) -> Node:
        token = self.next
        if self._take("("):
            items = self._operands(")")
            return token._replace(text="[]", operands=items) if len(items) > 1 else items[0]
        if self._take("["):
            return token._replace(text="[]", operands=self._operands("]"))
        if token.kind in ("symbol", "end"):
            raise self.unexpected("a name or a number")
        self._tokens.pop()
        if token.kind == "name" and self._take("("):
            return token._replace(kind="call", operands=self._operands(")"))
        return token

    def _operands(self, closing: str) -> tuple[Node, ...]:
        return self._listed(lambda: self.expression(0), closing)

    def _listed(self, item: Callable[[], Node], closing: str) -> tuple[Node, ...]:
        items = [item()]
        while self._take(","):
            items.append(item())
        if not self._take(closing):
            raise self.unexpected(repr(closing))
        return tuple(items)

    def _word(self, kind: str, wanted: str) -> Node:
        if self.next.kind != kind:
            raise self.unexpected(wanted)
        return self._tokens.pop()

    def _take(self, symbol: str) -> bool:
        if is_next := self.next[:2] == ("symbol", symbol):
            self._tokens.pop()
        return is_next
