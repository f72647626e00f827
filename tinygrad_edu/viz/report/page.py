from ...regression.report import report as report
