"""Parses and evaluates the expression language of `${...}`, `where`, `--where` and the known-defects file."""

from __future__ import annotations

import ast
import keyword
import operator
import re
import threading
import warnings
from collections.abc import Callable, Collection, Mapping
from itertools import pairwise
from typing import TypeVar

import simpleeval

from sweep.errors import SweepError, nearest
from sweep.spec import limits
from sweep.spec.values import meaning, spelling

_Node = TypeVar("_Node", bound=ast.AST)
_FUNCTIONS = {"min": min, "max": max, "len": len}
_CONSTANTS = {"true": True, "false": False, "null": None, "none": None}
_INFIX = ("and", "or", "if", "else", "in", "is")
# `_replace_names` puts the names that are no identifiers, such as `kernel-size`, in place of ODD.
_TOKEN = (
    r"""(?P<string>"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*')|`(?P<quoted>[^`]+)`|(?P<odd>(?:ODD)(?![\w.]))"""
    r"""|(?P<number>(?:\d[\d_]*\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)|(?P<word>\w+)|(?P<space>\s+)|."""
)
_SYNTAX = (
    *(ast.Constant, ast.Name, ast.List, ast.Tuple, ast.Dict, ast.Subscript, ast.Slice, ast.Load),
    *(ast.BinOp, ast.Add, ast.Sub, ast.Mult, ast.Div, ast.FloorDiv, ast.Mod, ast.Pow),
    *(ast.UnaryOp, ast.USub, ast.UAdd, ast.Not, ast.BoolOp, ast.boolop, ast.Compare, ast.cmpop, ast.IfExp, ast.Call),
)
_LANGUAGE = "An expression has arithmetic, comparisons, lists, indexing, `a if c else b`, min, max and len."


class ExpressionError(SweepError):
    """An expression cannot be read or evaluated. The text does not say where it stands; the caller adds that."""


class Expression:
    """An expression that is parsed once and evaluated often.

    `names` are the names that it may use, and None allows any. A name that is no identifier (`kernel-size`, `in`) is
    recognised as it stands if it is among `names`, and between backticks always. `tree` is a part of an expression that
    is parsed already.
    """

    def __init__(self, text: str, names: Collection[str] | None = None, tree: ast.expr | None = None) -> None:
        self.text = text.strip()
        self._tree = tree = tree or _parse(self.text, names)
        called = {id(node.func) for node in ast.walk(tree) if isinstance(node, ast.Call)}
        self.names = frozenset(n.id for n in ast.walk(tree) if isinstance(n, ast.Name) and id(n) not in called)

    @property
    def builds_mapping(self) -> bool:
        return any(isinstance(node, ast.Dict) for node in ast.walk(self._tree))

    def conjuncts(self) -> list[Expression]:
        """Splits the expression at each `and`. A part uses fewer names than the whole, so it has fewer cases to try."""
        if not (isinstance(self._tree, ast.BoolOp) and isinstance(self._tree.op, ast.And)):
            return [self]
        return [part for tree in self._tree.values for part in Expression(self.text, tree=tree).conjuncts()]

    def check_texts(self, axes: Mapping[str, Collection[object]]) -> None:
        """Refuses a comparison of an axis with a text that is none of its values, which would silently drop points."""
        for node in (node for node in ast.walk(self._tree) if isinstance(node, ast.Compare)):
            # Each of `axis == 'x'`, `'x' != axis` and `axis in ['x', 'y']` is checked.
            for test, pair in zip(node.ops, pairwise([node.left, *node.comparators]), strict=True):
                for axis, other in (pair, pair[::-1]):
                    listed = other.elts if isinstance(other, ast.List) and isinstance(test, ast.In | ast.NotIn) else []
                    compared = [other] if isinstance(test, ast.Eq | ast.NotEq) else listed
                    for text in (item.value for item in compared if isinstance(item, ast.Constant)):
                        if isinstance(axis, ast.Name) and isinstance(text, str) and text not in axes[axis.id]:
                            hint = nearest(text, [spelling(value) for value in axes[axis.id]])
                            hint = "Leave the quotes out." if meaning(text) in axes[axis.id] else hint
                            raise ExpressionError(f"the axis '{axis.id}' has no value '{text}'. {hint}")

    def evaluate(self, values: Mapping[str, object]) -> object:
        """Computes the value. Sequences are lists, in `values` and in the result, even where the text has a tuple."""
        try:
            return _evaluator.run(self._tree, values)
        except simpleeval.NameNotDefined as failure:
            problem = f"'{failure.name}' has no value"
        except LookupError as failure:
            problem = f"there is no key {failure}" if isinstance(failure, KeyError) else str(failure)
        except OverflowError:
            problem = "a number is past the limit of what a float holds"
        except (ArithmeticError, TypeError, ValueError, simpleeval.InvalidExpression) as failure:
            problem = str(failure)
        at = ", ".join(f"{name} = {values[name]!r:.40}" for name in sorted(self.names) if name in values)
        raise ExpressionError(f"{_quote(self.text)} fails{' where ' + at if at else ''}: {problem}.")


def _quote(text: str) -> str:
    return f"the expression `{text if len(text) <= 120 else text[:117] + '...'}`"


def _parse(text: str, names: Collection[str] | None) -> ast.expr:
    if len(text) > limits.EXPRESSION_CHARACTERS:
        raise ExpressionError(f"{_quote(text)} is past the limit of {limits.EXPRESSION_CHARACTERS:,} characters.")
    source, spelled = _replace_names(text, names or ())
    try:
        with warnings.catch_warnings(action="ignore"):
            return _Reader(spelled, names).read(ast.parse(source.strip(), mode="eval").body, 0)
    except SyntaxError as failure:
        hint = " To compare, write ==." if re.search(r"(?<![=!<>])=(?!=)", source) else f" {_LANGUAGE}"
        raise ExpressionError(f"{_quote(text)} cannot be read: {failure.msg.partition('. ')[0]}.{hint}") from None
    except (RecursionError, MemoryError):
        raise ExpressionError(f"{_quote(text)} is nested past the limit of {limits.EXPRESSION_DEPTH} levels.") from None
    except ValueError as failure:
        raise ExpressionError(f"{_quote(text)} {failure}") from None


def _replace_names(text: str, names: Collection[str]) -> tuple[str, dict[str, str]]:
    """Puts `_0`, `_1` and so on in place of the names, so that Python's parser takes any. Also maps them back.

    An axis may be named like a keyword. `not` or `in` counts as a name only where it could not be an operator.
    """
    odd = sorted((name for name in names if re.search(r"[^\W\d]", name) and not name.isidentifier()), key=len)
    pattern = _TOKEN.replace("ODD", "|".join(map(re.escape, reversed(odd))) or "(?!)")
    spelled: dict[str, str] = {}
    pieces = []
    after_operand = False
    for token in re.finditer(pattern, text):
        kind, piece = token.lastgroup, token.group()
        if kind == "space":
            pieces.append(" ")
            continue
        is_name = kind in ("quoted", "odd", "word")
        if kind == "word" and piece == "not":
            follows = re.match(rf"\s*(?!(?:{'|'.join(_INFIX)})\b)[\w(`'\"]", text[token.end() :])
            is_name = piece in names and not after_operand and not follows
        elif kind == "word" and piece in _INFIX:
            is_name = piece in names and not after_operand
        elif kind == "word" and keyword.iskeyword(piece):
            is_name = piece in names or piece.lower() in _CONSTANTS
        if is_name:
            spelled[identifier := f"_{len(spelled)}"] = token.group(kind or 0)
            piece = f" {identifier} "
        # The `not` of `a not in b` leaves the parser waiting for an operator still.
        if piece != "not":
            after_operand = is_name or kind in ("string", "number") or piece in ")]}"
        pieces.append(piece)
    return "".join(pieces), spelled


class _Reader:
    """Refuses all syntax outside the language, even on a branch that is never taken, and restores the names."""

    def __init__(self, spelled: dict[str, str], names: Collection[str] | None) -> None:
        self._spelled, self._names = spelled, names

    def read(self, node: _Node, depth: int) -> _Node | ast.expr:
        if depth > limits.EXPRESSION_DEPTH:
            raise RecursionError
        if isinstance(node, ast.Name):
            return self._name(self._spelled.get(node.id, node.id))
        if isinstance(node, ast.Attribute):
            raise ValueError(f"reads an attribute, which is not allowed. {_LANGUAGE}")
        is_odd_constant = isinstance(node, ast.Constant) and not isinstance(node.value, int | float | str)
        if is_odd_constant or not isinstance(node, _SYNTAX):
            raise ValueError(f"uses syntax that is not allowed. {_LANGUAGE}")
        if isinstance(node, ast.Call):
            return self._call(node, depth)
        if isinstance(node, ast.Tuple):
            return self.read(ast.List(node.elts, ast.Load()), depth)
        for field, child in ast.iter_fields(node):
            if isinstance(child, list):
                setattr(node, field, [self._item(node, item, depth) for item in child])
            elif isinstance(child, ast.AST):
                setattr(node, field, self._item(node, child, depth))
        return node

    def _item(self, parent: ast.AST, item: ast.AST | None, depth: int) -> ast.AST | None:
        if item is None:
            # A mapping that `**` unpacks has None as its key.
            return None
        if isinstance(parent, ast.List) and isinstance(item, ast.Starred):
            return ast.Starred(self.read(item.value, depth + 1), ast.Load())
        return self.read(item, depth + 1)

    def _name(self, name: str) -> ast.expr:
        if name.lower() in _CONSTANTS and name not in (self._names or ()):
            return ast.Constant(_CONSTANTS[name.lower()])
        if self._names is not None and name not in self._names:
            raise ValueError(f"uses the unknown name '{name}'. {nearest(name, self._names)} Text goes in quotes.")
        return ast.Name(name, ast.Load())

    def _call(self, node: ast.Call, depth: int) -> ast.Call:
        if not isinstance(node.func, ast.Name):
            self.read(node.func, depth + 1)
        function = self._spelled.get(getattr(node.func, "id", ""), "")
        if function not in _FUNCTIONS or node.keywords:
            what = f"'{function}'" if function and not node.keywords else "something"
            raise ValueError(f"calls {what} that is not allowed. {_LANGUAGE}")
        return ast.Call(ast.Name(function, ast.Load()), [self.read(item, depth + 1) for item in node.args], [])


class _Evaluator(threading.local):
    """Runs the simpleeval library with operators that count what they build. With no loops, that bounds the cost."""

    def __init__(self) -> None:
        self._elements_left = 0
        guarded: dict[type[ast.AST], Callable[[object, object], object]] = {
            ast.Add: self._add,
            ast.Mult: self._multiply,
            ast.Pow: self._power,
            ast.Mod: self._remainder,
        }
        self._inner = simpleeval.EvalWithCompoundTypes(simpleeval.DEFAULT_OPERATORS | guarded, dict(_FUNCTIONS))

    def run(self, tree: ast.expr, values: Mapping[str, object]) -> object:
        self._elements_left = limits.EXPRESSION_ELEMENTS
        self._inner.names = values
        result = self._inner.eval("", previously_parsed=tree)
        self._elements_left = limits.EXPRESSION_ELEMENTS
        self._spend(result, 1)
        return result

    def _spend(self, value: object, times: int) -> None:
        """Charges so many copies of a value to this evaluation's allowance of elements."""
        if not isinstance(value, list | dict | str) or times <= 0:
            return
        self._elements_left -= len(value) * times
        if self._elements_left < 0:
            raise ValueError(f"it builds more than the limit of {limits.EXPRESSION_ELEMENTS:,} elements")
        if not isinstance(value, str):
            for item in value.values() if isinstance(value, dict) else value:
                self._spend(item, times)

    def _add(self, left: object, right: object) -> object:
        self._spend(left, 1)
        self._spend(right, 1)
        return operator.add(left, right)

    def _multiply(self, left: object, right: object) -> object:
        if isinstance(left, int) and isinstance(right, int):
            self._check_bits(left.bit_length() + right.bit_length())
        elif isinstance(right, int):
            self._spend(left, right)
        elif isinstance(left, int):
            self._spend(right, left)
        return operator.mul(left, right)

    def _power(self, base: object, exponent: object) -> object:
        if isinstance(base, int) and isinstance(exponent, int):
            self._check_bits((base.bit_length() - 1) * exponent)
        result = operator.pow(base, exponent)
        if isinstance(result, complex):
            raise ValueError("a negative number has no fractional power")
        return result

    @staticmethod
    def _remainder(left: object, right: object) -> object:
        # On a string, % would format, at any width.
        if isinstance(left, str):
            raise TypeError("% takes numbers")
        return operator.mod(left, right)

    @staticmethod
    def _check_bits(bits: int) -> None:
        if bits > limits.NUMBER_BITS:
            raise ValueError(f"a number is past the limit of {limits.NUMBER_BITS:,} bits")


_evaluator = _Evaluator()
