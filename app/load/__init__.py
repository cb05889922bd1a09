"""Simulated learners who load a running server and check its answers. See docs/deployment.md."""

from tutorium.load.driver import run_load
from tutorium.load.report import LoadReport
from tutorium.load.site import LoadError

__all__ = ["LoadError", "LoadReport", "run_load"]
