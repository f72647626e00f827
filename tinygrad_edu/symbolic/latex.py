"""Expressions as LaTeX, in the part of it that both MathJax and KaTeX know."""

import re
from typing import ClassVar

from .notation import Level, Notation, Piece

# These are written as maths, between runs of \text, where every renderer reads them alike.
# The braces keep HTML and Markdown from seeing a tag or a link.
_SPECIAL = {
    **{character: f"\\{character}" for character in "{}#$%&_"},
    **{character: f"{{{character}}}" for character in "<>[]*|"},
    "\\": r"{\backslash}", "^": r"{\wedge}", "~": r"{\sim}", "`": r"{\grave{\ }}",
    "∂": r"{\partial}", "×": r"{\times}", "∞": r"{\infty}", "…": r"{\dots}", "-": r"\text{-}",
    "  ": r"\enspace ",
}  # fmt: skip
_RUNS = re.compile(f"({'|'.join(map(re.escape, _SPECIAL))})")


class Latex(Notation):
    SIGNS: ClassVar[dict[str, str]] = {
        "add": " + ", "subtract": " - ", "multiply": r" \cdot ", "matmul": r" \mathbin{@} ",
        "less": r" < ", "less_equal": r" \le ", "greater": r" > ", "greater_equal": r" \ge ",
        "equal": " = ", "not_equal": r" \ne ", "logical_and": r" \wedge ", "logical_or": r" \vee ",
        "times": r" \times ", "minus": "-", "dots": r"\dots", "transpose": r"^{\top}",
        "sigmoid": r"\sigma",
    }  # fmt: skip

    def words(self, text: str) -> str:
        runs = filter(None, _RUNS.split(text))
        return "".join(_SPECIAL.get(run) or rf"\text{{{run}}}" for run in runs)

    def name(self, text: str) -> str:
        """A letter is italic and its number a subscript. Anything else is upright text."""
        if match := re.fullmatch(r"([A-Za-zα-ω])([0-9]*)", text):
            letter, number = match.groups()
            return f"{letter}_{{{number}}}" if number else letter
        return f"{{{self.words(text)}}}"

    def function(self, text: str) -> str:
        if text == "sum":
            return r"\sum"
        if text.isascii() and text.isalnum():
            return rf"\operatorname{{{text}}}"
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

    def derivative(self, top: str, bottom: str) -> Piece:
        return Piece(rf"\frac{{\partial {top}}}{{\partial {bottom}}}", Level.POWER)

    def set_apart(self, derivative: Piece) -> Piece:
        return derivative

    def fraction(self, top: Piece, bottom: Piece) -> Piece:
        if top.negative and top.level >= Level.PRODUCT:
            return Piece(rf"-\frac{{{top.text[1:]}}}{{{bottom.text}}}", Level.PRODUCT, True)
        return Piece(rf"\frac{{{top.text}}}{{{bottom.text}}}", Level.POWER)

    def power(self, base: str, exponent: Piece) -> Piece:
        return Piece(f"{base}^{{{exponent.text}}}", Level.POWER)

    def root(self, piece: Piece) -> Piece:
        return Piece(rf"\sqrt{{{piece.text}}}", Level.POWER)
