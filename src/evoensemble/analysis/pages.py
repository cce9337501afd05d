"""The frames of our HTML: each table's own page, and the front of Snakemake's report."""

STYLE = """
.evo {font: 14px/1.5 system-ui, sans-serif; color: #1f2937; max-width: 68rem}
.evo h1 {font-size: 1.6em; font-weight: 700; margin: .2em 0 .4em}
.evo h2 {font-size: 1.3em; font-weight: 700; margin: 1.4em 0 .3em; border-bottom: 1px solid #d1d5db}
.evo h3 {font-size: 1.05em; font-weight: 600; margin: 1.2em 0 .3em}
.evo p, .evo ul {margin: .4em 0; max-width: 52rem}
.evo ul {list-style: disc; padding-left: 1.4em}
.evo li {margin: .1em 0; padding: 0}
.evo .caption {color: #4b5563; font-size: .92em}
.evo .partial {background: #fef3c7; padding: .4em .8em; font-weight: 600}
.evo table {border-collapse: collapse; margin: .5em 0; width: auto; font-size: .95em}
.evo th, .evo td {padding: .2em .7em !important; border-bottom: 1px solid #e5e7eb; text-align: left}
.evo th {border-bottom: 2px solid #6b7280; font-weight: 600; vertical-align: bottom}
.evo .mark {position: absolute; margin-left: .1em}
.evo td[style*=right] {font-variant-numeric: tabular-nums; white-space: nowrap}
"""
PAGE = (
    f'<!doctype html><html lang="en"><meta charset="utf-8"><title>Table</title><style>{STYLE}</style>'
    '<body class="evo" style="margin: 1.5em">{}</body></html>\n'
)

# Snakemake gives its front text a narrow column, centred beside the graph of rules. Tables need the whole width.
FRONT_STYLE = """
.prose:has(.evo) {max-width: none !important}
div.flex:has(> div > .prose .evo) {flex-direction: column; align-self: flex-start; padding: 1em 2em}
"""
FRONT_PAGE = (
    f'<style>{STYLE}{FRONT_STYLE}</style><div class="evo"><h1>Findings</h1>'
    "<p>Every score is from test rows or episodes that chose nothing. Each study's further tables, settings and "
    "figures are in the menu on the left, each with a caption that says how to read it.</p>{}"
    "<h2>The workflow's rules</h2></div>\n"
)
