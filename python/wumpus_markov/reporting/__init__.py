"""Rendering of results as terminal text, tables, plots and HTML reports.

This package imports no log, model or result class: its functions take plain data or protocols. Only
`plots`, `study_plots`, `sweep_figures` and `diagram` import matplotlib, so other modules import those inside
functions.
"""
