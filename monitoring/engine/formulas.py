"""Arithmetic on signals. A formula is parsed and its tree is walked; it is never compiled or run as code."""

import ast
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import lru_cache, reduce
from graphlib import CycleError, TopologicalSorter

import numpy as np

from monitoring.engine.errors import Refusal
from monitoring.engine.frame import LARGEST
from monitoring.engine.times import Floats

LONGEST = 500  # characters
DEEPEST = 20  # brackets within brackets
EXAMPLE = "discharge_pressure - suction_pressure"

OPERATORS: dict[type[ast.AST], np.ufunc] = {
    ast.Add: np.add,
    ast.Sub: np.subtract,
    ast.Mult: np.multiply,
    ast.Div: np.divide,
    ast.Pow: np.power,
    ast.UAdd: np.positive,
    ast.USub: np.negative,
}
FUNCTIONS: dict[str, np.ufunc] = {"abs": np.abs, "sqrt": np.sqrt, "min": np.minimum, "max": np.maximum}
SPELLINGS = {"^": "**", "−": "-", "–": "-", "×": "*", "÷": "/"}
TOKEN = re.compile(
    r"""(?P<quoted>"[^"]+"|'[^']+'|`[^`]+`|“[^”]+”|‘[^’]+’)
    |(?P<number>([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?(?![\w.]))
    |(?P<function>\w[\w.]*(?=\s*\())
    |(?P<name>\w[\w.]*)
    |(?P<symbol>\*\*|[-+*/(),^−–×÷])
    |(?P<other>\S)""",
    re.VERBOSE,
)


def refuse(message: str) -> Refusal:
    return Refusal(message, "formula")


@dataclass(frozen=True)
class Formula:
    inputs: tuple[str, ...]
    tree: ast.expr  # in which the n-th input is called `_n`

    def evaluate(self, values: Mapping[str, Floats]) -> Floats:
        """NaN wherever an input or any step is no finite number, as after a division by zero."""
        named = {f"_{number}": values[name] for number, name in enumerate(self.inputs)}

        def value_of(node: ast.expr) -> Floats:
            match node:
                case ast.Name(id=name):
                    return finite(named[name])
                case ast.Constant(value=number):
                    return np.asarray(number, np.float64)
                case ast.UnaryOp(op=operator, operand=operand):
                    return calculate(OPERATORS[type(operator)], [value_of(operand)])
                case ast.BinOp(op=operator, left=left, right=right):
                    return calculate(OPERATORS[type(operator)], [value_of(left), value_of(right)])
                case ast.Call(func=ast.Name(id=function), args=arguments):
                    return calculate(FUNCTIONS[function], [value_of(argument) for argument in arguments])
            raise AssertionError(f"{node} should have been refused")

        with np.errstate(all="ignore"):
            return value_of(self.tree)


def finite(values: Floats) -> Floats:
    return np.where(np.abs(values) <= LARGEST, values, np.nan)


def calculate(function: np.ufunc, operands: list[Floats]) -> Floats:
    result = function(*operands) if function.nin == 1 else reduce(function, operands)
    if function is np.power:  # which makes 1 of NaN ** 0, and of 1 ** NaN
        result = np.where(np.isnan(operands[0] + operands[1]), np.nan, result)
    return finite(result)


def name_in(token: re.Match[str]) -> str | None:
    return token[0][1:-1] if token["quoted"] else token["name"]


def as_python(text: str) -> tuple[str, tuple[str, ...]]:
    """The formula with a stand-in for each name, since Python cannot spell them all, and those names."""
    words: list[str] = []
    inputs: dict[str, str] = {}
    depth, previous = 0, None
    for token in TOKEN.finditer(text):
        word = token[0]
        if previous and not (previous["symbol"] or previous["function"] or token["symbol"] or token["other"]):
            raise refuse(
                f"An operator is missing between {previous[0]} and {word}. "
                'A name with spaces goes in quotes, like "Oil temperature".'
            )
        if name := name_in(token):
            word = inputs.setdefault(name, f"_{len(inputs)}")
        elif token["number"]:
            if not float(word) <= LARGEST:
                raise refuse(f"The number {word[:20]} is too large.")
            if re.search(r"(?<![\w.])[0-9]+,$", text[: token.start()]):
                raise refuse("Write decimals with a point, such as 1.5, and put a space after a comma between numbers.")
            word = repr(float(word))
        elif token["function"]:
            if (word := word.lower()) not in FUNCTIONS:
                raise refuse(f"There is no function “{token[0]}”. There are {', '.join(FUNCTIONS)}.")
        elif token["other"]:
            raise refuse(
                f"A formula cannot hold “{word}” there. It takes numbers, + - * / ** and brackets, "
                'and names, which may be in quotes like "Flow [m3/h]".'
            )
        depth += (word == "(") - (word == ")")
        if depth > DEEPEST:
            raise refuse(f"A formula may nest at most {DEEPEST} brackets. Make a part of it a formula of its own.")
        words.append(SPELLINGS.get(word, word))
        previous = token
    return " ".join(words), tuple(inputs)


def check(node: ast.expr) -> None:
    """Allow only what `Formula.evaluate` knows."""
    match node:
        case ast.Name() | ast.Constant():
            operands = []
        case ast.UnaryOp(op=operator, operand=operand) if type(operator) in OPERATORS:
            operands = [operand]
        case ast.BinOp(op=operator, left=left, right=right) if type(operator) in OPERATORS:
            operands = [left, right]
        case ast.Call(func=ast.Name(id=function), args=operands, keywords=[]) if function in FUNCTIONS:
            if FUNCTIONS[function].nin != min(len(operands), 2):
                wanted = "one value" if FUNCTIONS[function].nin == 1 else "two or more values, with commas between them"
                raise refuse(f"{function}(…) takes {wanted}.")
        case _:
            raise SyntaxError
    for operand in operands:
        check(operand)


@lru_cache(maxsize=4096)
def parse(text: str) -> Formula:
    if len(text) > LONGEST:
        raise refuse(f"A formula may have at most {LONGEST} characters. Make a part of it a formula of its own.")
    source, inputs = as_python(text.strip().removeprefix("="))
    try:
        check(tree := ast.parse(source, mode="eval").body)
    except SyntaxError:
        unpaired = source.count("(") != source.count(")")
        cause = "The brackets do not pair up." if unpaired else "This is not a complete calculation."
        raise refuse(f"{cause} Write it like {EXAMPLE}.") from None
    if not inputs:
        raise refuse(f"A formula needs at least one signal, as in {EXAMPLE}.")
    return Formula(inputs, tree)


def quoted(name: str) -> str:
    """The name as a formula must spell it."""
    if (token := TOKEN.fullmatch(name)) and token["name"]:
        return name
    quote = next((quote for quote in "\"'" if quote not in name), "`")
    return f"{quote}{name}{quote}"


def respelt(text: str, spelling: Callable[[str], str]) -> str:
    """The formula with each name as `spelling` gives it."""

    def replacement(token: re.Match[str]) -> str:
        name = name_in(token)
        return quoted(spelling(name)) if name and spelling(name) != name else token[0]

    return TOKEN.sub(replacement, text.strip().removeprefix("=").strip())


def in_order(formulas: Mapping[str, str]) -> list[str]:
    """The formulas' names, each after those that it is made from. Raises CycleError."""
    order = TopologicalSorter({name: parse(text).inputs for name, text in formulas.items()}).static_order()
    return [name for name in order if name in formulas]


def circle_in(formulas: Mapping[str, str]) -> list[str]:
    """Formulas that are made from each other, each from the next, with the first again at the end."""
    try:
        in_order(formulas)
    except CycleError as error:
        return list(reversed(error.args[1]))
    return []


def made_from(formulas: Mapping[str, str]) -> dict[str, tuple[str, ...]]:
    """The measured signals beneath each formula."""
    measured: dict[str, tuple[str, ...]] = {}
    for name in in_order(formulas):
        beneath = (source for each in parse(formulas[name]).inputs for source in measured.get(each, (each,)))
        measured[name] = tuple(dict.fromkeys(beneath))
    return measured
