"""Subtype and activity of choroidal neovascularization from OCT and OCT angiography."""

__version__ = "0.1.0"
