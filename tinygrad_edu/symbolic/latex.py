"""Expressions as LaTeX, in the part of it that both MathJax and KaTeX know."""

import re
from typing import ClassVar

from .notation import LETTER_AND_NUMBER, Notation
from .precedence import Code, Precedence

# These are written as maths, between runs of \text, where every renderer reads them alike.
# The braces keep HTML and Markdown from seeing a tag or a link.
_SPECIAL = {
    **{character: f"\\{character}" for character in "{}#$%&_"},
    **{character: f"{{{character}}}" for character in "<>[]*|"},
    "\\": r"{\backslash}", "^": r"{\wedge}", "~": r"{\sim}", "`": r"{\grave{\ }}",
    "∂": r"{\partial}", "×": r"{\times}", "∞": r"{\infty}", "…": r"{\dots}", "-": r"\text{-}",
    "δ": r"{\delta}", "⊙": r"{\odot}", "  ": r"\enspace ",
}  # fmt: skip
_RUNS = re.compile(f"({'|'.join(map(re.escape, _SPECIAL))})")


class Latex(Notation):
    SIGNS: ClassVar[dict[str, str]] = {
        "+": " + ", "-": " - ", "*": r" \cdot ", "@": r" \mathbin{@} ", "<=": r" \le ",
        ">=": r" \ge ", "==": " = ", "!=": r" \ne ", "<": " < ", ">": " > ", "&": r" \wedge ",
        "|": r" \vee ", "times": r" \times ", "minus": "-", "dots": r"\dots",
        "transpose": r"^{\top}", "sigmoid": r"\sigma", "each": r" \odot ", "beside": r"\,",
        "prime": "'",
    }  # fmt: skip

    def words(self, text: str) -> str:
        runs = filter(None, _RUNS.split(text))
        return "".join(_SPECIAL.get(run) or rf"\text{{{run}}}" for run in runs)

    def name(self, text: str) -> str:
        """A letter is italic and its number a subscript. Anything else is upright text."""
        if match := LETTER_AND_NUMBER.fullmatch(text):
            letter, number = match.groups()
            letter = _SPECIAL.get(letter, letter)
            return f"{letter}_{{{number}}}" if number else letter
        return f"{{{self.words(text)}}}"

    def function(self, text: str) -> str:
        if text.isascii() and text.isalnum():
            return r"\sum" if text == "sum" else rf"\operatorname{{{text}}}"
        return f"{{{self.words(text)}}}"

    def numerals(self, text: str) -> str:
        text = re.sub(r"e(-?[0-9]+)", r" \\times 10^{\1}", text)
        for plain, typeset in {"…": r"\dots", "∞": r"\infty", "NaN": r"\text{NaN}"}.items():
            text = text.replace(plain, typeset)
        return text.replace(", -", ", {-}").replace(", ", r",\ ")

    def bracket(self, text: str, left: str = "(", right: str = ")") -> str:
        if r"\frac" in text or left == "|":
            return rf"{{\left{left}{text}\right{right}}}"
        return f"{left}{text}{right}"

    def derivative(self, top: str, bottom: str) -> Code:
        return Code(rf"\frac{{\partial {top}}}{{\partial {bottom}}}", Precedence.POWER)

    def set_apart(self, derivative: Code) -> Code:
        return derivative

    def fraction(self, top: Code, bottom: Code) -> Code:
        if top.text.startswith("-") and top.precedence >= Precedence.PRODUCT:
            return Code(rf"-\frac{{{top.text[1:]}}}{{{bottom.text}}}", Precedence.PRODUCT)
        return Code(rf"\frac{{{top.text}}}{{{bottom.text}}}", Precedence.POWER)

    def power(self, base: str, exponent: Code) -> Code:
        return Code(f"{base}^{{{exponent.text}}}", Precedence.POWER)

    def root(self, piece: Code) -> Code:
        return Code(rf"\sqrt{{{piece.text}}}", Precedence.POWER)
