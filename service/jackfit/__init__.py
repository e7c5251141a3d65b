"""Model selection by maximum likelihood and the jackknife information criterion."""

__version__ = "0.1.0"
