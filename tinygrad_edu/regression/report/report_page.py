"""`tinygrad-edu fit --report`: the findings, charts and explorer in one page, made to be passed on.

Unless it is asked to, it holds no row. `Analysis.private` sees to the words and the names of
levels. Here, charts show bins, and the walk through backpropagation takes a made-up row.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from ...text import counted, printable
from ...viz.explorer import Explorer
from ...viz.explorer.charts import ChartFigure
from ...viz.explorer.markup import Html, join, table, tag
from ...viz.explorer.page import POINTS
from ...viz.explorer.timeline import timeline
from ...viz.explorer.walk import BATCH
from ...viz.explorer.weights import weights_figure
from ...viz.plots.bins import FEWEST_ROWS
from ...viz.plots.chart import Chart
from ...viz.plots.prediction_charts import PredictionCharts
from ...viz.plots.predictor import Predictor
from ...viz.plots.roc import roc_chart
from ..analysis import Analysis
from ..results.summary_text import Block, Bullets, Table
from .effects import effect_bars, effects, headline
from .worked_example import example

MOST_DOTS = 200
ROC_GRID = np.linspace(0, 1, 21) ** 2  # close together where the curve is steep


def report(analysis: Analysis, *, rows: bool = False) -> Explorer:
    """With `rows`, it shows a sample of the table's own rows, and names every level."""
    analysis = analysis if rows else analysis.private()
    estimator, fitted, unnamed = analysis.estimator, analysis.estimator.fitted, analysis.unnamed
    model = estimator.on_rows(analysis.X, analysis.y)
    named = {i: term for i, term in enumerate(fitted.coding.terms) if term not in unnamed}

    strongest, parts = effects(analysis, model, unnamed), dict(analysis.summary().parts)
    first = [headline(analysis, strongest), _blocks(parts.pop("warnings", []))]
    first += [tag("h2", "Scores"), _blocks(parts.pop("scores"))]
    first += [effect_bars(strongest, model)] if strongest else []
    figures = [ChartFigure(chart).html() for chart in _charts(analysis, model, rows)]
    state, outputs = estimator.model_.state_dict(), model.output_names
    weights = weights_figure(estimator.model_, [state], named, model.rows.x.std(0), outputs)
    sections = {
        "Summary": tag(
            "section.report",
            tag("article", *first),
            tag("article.contents", _contents(fitted.rows_used, rows)),
            tag("div.figures", *figures, weights or ""),
            tag("article", tag("h2", "The whole model"), *map(_blocks, parts.values())),
            tabindex=0,
        )
    }
    if history := estimator.history_:
        states, spreads = [s.parameters for s in history.snapshots], history.rows.x.std(0)
        weights = weights_figure(history.model, states, named, spreads, outputs)
        units = "The net was trained on standardised columns, and these numbers are in those units."
        sections["Training"] = timeline(history, [weights], units)
    sections["Backpropagation"] = example(analysis, model, unnamed, real_rows=rows)
    title = (
        f"{fitted.title} of {printable(fitted.target, 200)}, on {counted(fitted.rows_used, 'row')}"
    )
    return Explorer(title, sections)


def _charts(analysis: Analysis, model: Predictor, rows: bool) -> Iterator[Chart]:
    if not rows and len(model.rows) < FEWEST_ROWS:
        return
    charts = PredictionCharts(model, MOST_DOTS if rows else None, POINTS)
    if not any(feature.levels for feature in analysis.estimator.fitted.coding.features):
        if chart := charts.best():
            chart.note += " A gap counts as its column’s mean." * bool(
                analysis.X.isna().any(axis=None)
            )
            yield chart
    else:  # a curve between two levels would mean nothing
        yield charts.confidence() if model.given_names else charts.against_targets()
    if not model.given_names:
        yield charts.residuals()
    elif (roc := analysis.roc) is not None:
        false_rates, true_rates = roc
        grid = (
            np.linspace(0, 1, 400) if rows else ROC_GRID
        )  # the whole curve has a step for each row
        points = np.r_[0, grid], np.r_[0, np.interp(grid, false_rates, true_rates)]
        where = "held out" if analysis.held_out else "on the rows used"
        yield roc_chart(*points, model.output_names[0], where)


def _contents(used: int, rows: bool) -> Html:
    if rows:
        shown = min(MOST_DOTS, used)
        return tag(
            "p",
            tag("b", "This report holds rows of the table:"),
            f" {shown:,} of the {used:,} as dots, and the numbers of {min(BATCH, used)} under "
            "Backpropagation. It names every level, and its notes may quote cells.",
        )
    return tag(
        "p",
        tag("b", "This report holds no row of the table."),
        f" Each dot is the mean of at least {FEWEST_ROWS} rows, the row under Backpropagation is "
        f"made up, and levels with fewer than {FEWEST_ROWS} rows are not named. It does hold the "
        "model and figures over all the rows, and with few rows those say much about each.",
    )


def _blocks(blocks: Sequence[Block]) -> Html:
    def whole(text: str) -> str:
        return printable(text, longest=10_000)

    parts = []
    for block in blocks:
        if isinstance(block, Table):
            header, *lines = ([*map(whole, row)] for row in block.rows)
            parts.append(table(header, lines))
        elif not isinstance(block, Bullets):
            parts.append(tag("p", whole(block)))
        elif block.items:
            parts += [
                tag("h2", block.title),
                tag("ul", *(tag("li", whole(x)) for x in block.items)),
            ]
    return join(parts)
