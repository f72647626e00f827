"""`tinygrad-edu fit --report`: the findings, charts and explorer in one page, made to be passed on.

Unless it is asked to, it holds no row. `Analysis.private` sees to the words, and says which terms
and rows to leave out. Here, charts show bins, and the walk takes a made-up row.
"""

from collections.abc import Iterable, Iterator
from itertools import compress

import numpy as np

from ...text import counted, format_number, listed, printable, quoted
from ...viz.explorer import Explorer
from ...viz.explorer.charts import ChartFigure
from ...viz.explorer.markup import Html, join, tag
from ...viz.explorer.page import POINTS
from ...viz.explorer.timeline import timeline
from ...viz.explorer.walk import BATCH
from ...viz.explorer.weights import weights_figure
from ...viz.plots.chart import Chart, Mark
from ...viz.plots.prediction_charts import PredictionCharts
from ...viz.plots.predictor import Predictor
from ...viz.plots.roc import roc_chart
from ..analysis import Analysis
from ..data.coding import RARE_ROWS
from ..estimator import Estimator
from ..results.summary import Shown
from ..results.summary_text import Block, Bullets, as_html
from .effects import effect_bars, effects, headline
from .worked_example import example, shown_part

MOST_DOTS = 200
ROC_GRID = np.linspace(0, 1, 21) ** 2  # close together where the curve is steep


def report(analysis: Analysis, *, rows: bool = False) -> Explorer:
    """With `rows`, it shows a sample of the table's own rows, and every term."""
    analysis = analysis if rows else analysis.private()
    estimator, fitted = analysis.estimator, analysis.estimator.fitted
    shown, parts = analysis.shown or Shown.all_of(fitted), analysis.summary().parts
    title = f"{fitted.title} of {printable(fitted.target, 200)}"
    title += f", on {counted(fitted.rows_used, 'row')}"
    opening = _blocks([*_settings(analysis), *parts["changes"], *parts["warnings"]])
    if not shown.terms.any():  # the scores would then tell what those terms do
        finding = f"Every term rests on fewer than {RARE_ROWS} rows, so no fit or score is shown."
        remedy = tag("p", "They would give those rows away. To allow that, pass --show-rows.")
        first = tag("article", tag("p.headline", finding), remedy, opening)
        return Explorer(title, {"Summary": tag("section.report", first, tabindex=0)})

    model = estimator.on_rows(*(x[shown.rows] for x in (analysis.X, analysis.y, analysis.weights)))
    module = shown_part(estimator.model_, shown, model.means)
    terms = dict(compress(enumerate(estimator.terms_), shown.terms))
    outputs = [*compress(model.output_names, shown.outputs)]
    figures = [ChartFigure(chart).html() for chart in _charts(analysis, model, shown, rows)]
    if why_not := _why_no_ranking(estimator, shown):
        strongest, ranking = [], _blocks([Bullets("No ranking of the columns", [why_not])])
    else:
        strongest = effects(estimator, model)
        ranking = effect_bars(strongest, model) if strongest else Html()
        inputs, spreads = dict(enumerate(terms.values())), model.rows.x.std(0)[shown.terms]
        figure = weights_figure(module, [module.state_dict()], inputs, spreads, outputs)
        figures.append(figure or Html())
    first = join([headline(analysis, strongest), opening, tag("h2", "Scores")])
    zeros = _zeros(fitted.remarks.repeats, set(terms.values()))
    whole = _blocks([*parts["model"], *parts["influence"], *parts["notes"]])
    summary = [
        tag("article", first, _blocks(parts["scores"]), ranking, zeros),
        tag("article.contents", _contents(shown, rows)),
        tag("div.figures", *figures),
        tag("article", tag("h2", "The whole model"), whole),
    ]
    sections = {"Summary": tag("section.report", *summary, tabindex=0)}
    if history := estimator.history_:
        states = [snapshot.parameters for snapshot in history.snapshots]
        weights = weights_figure(history.model, states, terms, history.rows.x.std(0), outputs)
        units = "The net was trained on standardised columns, and these numbers are in those units."
        sections["Training"] = timeline(history, [weights] if shown.outputs.all() else [], units)
    sections["Backpropagation"] = example(fitted, module, model, shown, rows)
    return Explorer(title, sections)


def _settings(analysis: Analysis) -> Iterator[str]:
    fitted, cut = analysis.estimator.fitted, analysis.estimator.cut
    if analysis.weights_name is not None:
        yield (
            f"Each row counts as many times as its {quoted(analysis.weights_name)} says: in the "
            "fit, the scores, the effects and the means in the charts."
        )
    if fitted.classes is not None and cut != 0.5:
        second = f"{quoted(fitted.target)} is {quoted(fitted.classes[1])}"
        yield f"It predicts that {second} above a threshold of {cut}, and the scores use that."


def _why_no_ranking(estimator: Estimator, shown: Shown) -> str:
    fitted = estimator.fitted
    if fitted.coefficients is None or fitted.stderr is None:  # a net
        return ""
    if fitted.rows_used < len(fitted.coefficients) and not getattr(estimator, "l2", 0):
        return "There are more coefficients than rows, so other rankings would fit as well."
    settled = np.isfinite(fitted.stderr) | (fitted.coefficients == 0)
    # Where only a hidden term separates the classes, all the others are still settled.
    hides = not (shown.terms.all() and shown.outputs.all())
    if fitted.converged or (hides and settled[1:][shown.terms][:, shown.outputs].all()):
        return ""
    return "The fit did not settle, so the sizes of its weights are arbitrary. See the warnings."


def _zeros(repeats: dict[str, list[str]], shown: set[str]) -> Html:
    lines = [
        f"{quoted(term)} can be computed from {listed(sources, 20)}, where its effect lies."
        for term, sources in repeats.items()
        if {term, *sources} <= shown
    ]
    return _blocks([Bullets("Terms with a weight of 0", lines)] if lines else [])


def _charts(analysis: Analysis, model: Predictor, shown: Shown, rows: bool) -> Iterator[Chart]:
    charts = PredictionCharts(model, MOST_DOTS if rows else None, POINTS)
    # A curve between two levels would mean nothing, and one along a hidden term would show it.
    if not shown.terms.all() or any(f.levels for f in analysis.estimator.fitted.coding.features):
        yield charts.confidence() if model.given_names else charts.against_targets()
    elif chart := charts.best():
        if analysis.X.isna().any(axis=None):
            chart.note += " A gap counts as its column’s mean."
        yield chart
    if not model.given_names:
        yield charts.residuals()
    elif len(model.given_names) == 2:
        grid = np.linspace(0, 1, 400) if rows else ROC_GRID  # the whole has a step for each row
        points = np.r_[0, grid], np.r_[0, np.interp(grid, *analysis.roc)]
        where = "held out" if analysis.held_out else "on the rows used"
        chart = roc_chart(*points, model.output_names[0], where)
        counts = np.array((analysis.held_out or analysis.estimator.metrics_)["confusion_matrix"])
        false_rate, true_rate = counts[:, 1:] / counts.sum(axis=1, keepdims=True)
        name = f"threshold {format_number(model.threshold)}"
        chart.marks.append(Mark("dots", [(false_rate, true_rate)], name))
        yield chart


def _contents(shown: Shown, rows: bool) -> Html:
    if rows:
        used = len(shown.rows)
        return tag(
            "p",
            tag("b", "This report holds rows of the table:"),
            f" {min(MOST_DOTS, used):,} of the {used:,} as dots, and the numbers of "
            f"{min(BATCH, used)} under Backpropagation. It names every level, and its notes may "
            "quote cells.",
        )
    apart = counted(np.sum(~shown.rows), "row")
    hidden = f" So its charts and effects leave out {apart}. To see everything, pass --show-rows."
    return tag(
        "p",
        tag("b", "This report holds no row of the table."),
        f" Each dot is the mean of at least {RARE_ROWS} rows, the row under Backpropagation is "
        f"made up, and no term or class with fewer than {RARE_ROWS} rows behind it is shown.",
        hidden * (not shown.rows.all()),
        " It does hold figures over all the rows, and with few rows those say much about each.",
    )


def _blocks(blocks: Iterable[Block]) -> Html:
    return join(map(as_html, blocks))
