"""The IR as text, for `tack.inspect` and for the verifier's complaints."""

from __future__ import annotations

from collections.abc import Iterable

from tack.compiler.ir import nodes as ir


def format_function(function: ir.Function) -> str:
    """The function, with each line of Python quoted above what it became."""
    printer = _Printer()
    printer.statement(function, "")
    return "\n".join(printer.lines) + "\n"


class _Printer:
    def __init__(self) -> None:
        self.lines: list[str] = []
        self.names: dict[object, str] = {}
        self.taken: set[str] = set()
        self.quoted: tuple[str, int] | None = None

    def name(self, thing: object, hint: str) -> str:
        if thing not in self.names:
            unique = hint if hint and hint not in self.taken else f"{hint}.{len(self.names)}"
            self.names[thing] = unique.lstrip(".")
            self.taken.add(unique)
        return self.names[thing]

    def use(self, values: Iterable[ir.Value]) -> str:
        return ", ".join(
            f"{v.type}({v.value!r})" if isinstance(v, ir.Const) else f"%{self.name(v, v.name)}"
            for v in values
        )

    def define(self, values: Iterable[ir.Value]) -> str:
        return ", ".join(f"{self.use([value])}: {value.type}" for value in values)

    def statement(self, statement: ir.Statement, indent: str) -> None:
        position = statement.position
        if position and (position.file, position.line) != self.quoted:
            self.quoted = (position.file, position.line)
            self.lines.append(f"{indent}# {position.line}: {position.text.strip()}")
        results = f"{self.define(statement.results)} = " if statement.results else ""
        line = f"{indent}{results}{self.head(statement)} {self.use(statement.operands)}".rstrip()
        if not isinstance(statement, ir.Construct):
            self.lines.append(line)
            return
        if statement.arguments:
            line += f" -> ({self.define(statement.arguments)})"
        for number, body in enumerate(statement.bodies):
            self.lines.append(f"{indent}else:" if number else f"{line}:")
            for inner in body:
                self.statement(inner, indent + "  ")

    def head(self, statement: ir.Statement) -> str:
        kind = type(statement).__name__.lower()
        match statement:
            case ir.Op(opcode=opcode):
                return opcode
            case ir.Atomic(buffer=buffer, opcode=opcode):
                return f"atomic {opcode} @{self.name(buffer, buffer.name)}"
            case ir.Access(buffer=buffer) | ir.Clear(buffer=buffer):
                return f"{kind} @{self.name(buffer, buffer.name)}"
            case ir.Reduce(accumulator=accumulator):
                return f"reduce {self.name(accumulator, accumulator.opcode)}"
            case ir.Barrier(opcode=opcode):
                return f"{kind} {opcode}".rstrip()
            case ir.Report(message=message):
                return f"report #{message}"
            case ir.Jump(target=target):
                return f"{kind} {self.name(target, '')}"
            case ir.Function(name=name):
                return f"function {self.name(statement, name)}"
            case ir.Construct():
                return self.name(statement, kind)
        return kind
