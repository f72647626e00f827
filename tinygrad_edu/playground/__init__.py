"""A static site in which this package runs, on Pyodide's Python, in the reader's browser.

On your computer, site.py builds it from what downloads.py fetches. book.py writes the lessons, and
rehearsal.py runs them for their output. In the browser, browser.py answers the page's requests,
with a module for each tab: intro.py, expression.py, net.py, code.py and gradebook.py. checking.py
runs the cells of a lesson, for the last two alike. The scripts in static/ only send what was typed,
and show what comes back. page.js and playground.css hold what their tabs share.
"""
