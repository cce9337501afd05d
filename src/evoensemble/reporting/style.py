"""The one style of figures: colours, line styles and Matplotlib's settings."""

from typing import Any

from matplotlib.rcsetup import cycler

PALETTE = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#332288", "#882255", "#999933", "#44AA99")
"""Okabe and Ito's colours, and four of Paul Tol's, which stay distinct under colour blindness."""
OTHER_COLOURS = ("#000000", "#4477AA", "#EE6677", "#228833", "#CCBB44", "#66CCEE", "#AA3377", "#999999")
"""Tol's bright ones, for what is not a method."""
GREY = "#666666"
LINE_STYLES = ("-", "--", ":", "-.")
MARKERS = "os^vD<>pPX*hd8H"

LOOK: dict[Any, Any] = {
    "axes.prop_cycle": cycler(color=PALETTE),
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "xtick.bottom": False,
    "ytick.left": False,
    "xtick.major.pad": 1,
    "ytick.major.pad": 0,
    "grid.color": "#e4e4e4",
    "legend.frameon": False,
}
"""What a user's own style replaces."""
FONT_SIZES: dict[Any, Any] = {
    "font.size": 9,
    "axes.titlesize": "medium",
    "axes.labelsize": "medium",
    "legend.fontsize": "medium",
}
REQUIRED: dict[Any, Any] = {
    "text.parse_math": False,  # a dollar sign in a user's name is not mathematics
    "svg.hashsalt": "evoensemble",  # the same figure gives the same file
    "pdf.fonttype": 42,  # publishers refuse Type 3
    "axes.titley": 1.0,  # to place a title by itself, Matplotlib measures every tick
    "savefig.bbox": "standard",  # cropping would change the width
    "figure.autolayout": False,
    "figure.constrained_layout.use": False,
}
"""What holds under any style."""

# STIX is like Times, and three times as quick to embed as the second font.
FOR_PAPER: dict[Any, Any] = LOOK | {"font.family": ["STIXGeneral", "DejaVu Sans"]}
# The browser draws the text, so that any script shows.
FOR_WEB: dict[Any, Any] = LOOK | FONT_SIZES | REQUIRED | {"svg.fonttype": "none"}
