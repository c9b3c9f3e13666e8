"""The report as one HTML file.

Its text and tables are the Markdown report's. A suite's module here, with `enrich(view, details)`,
adds what Markdown cannot hold: links from cells, and the panels that they open.
"""
