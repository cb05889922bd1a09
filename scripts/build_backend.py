"""Setuptools' build backend, with the pages and their libraries bundled first."""

from collections.abc import Callable
from typing import Any

import browser_libraries
import page_bundles
from setuptools import build_meta


def _after_pages(build: Callable[..., str]) -> Callable[..., str]:
    def hook(*arguments: Any, **options: Any) -> str:
        page_bundles.make()
        return build(*arguments, **options)

    return hook


def _requirements(config_settings: object = None) -> list[str]:
    """What installs Node from conda-forge, only if that will be needed."""
    if (
        browser_libraries.up_to_date() and page_bundles.up_to_date()
    ) or browser_libraries.find_npm():
        return []
    return ["py-rattler>=0.30"]


build_editable = _after_pages(build_meta.build_editable)
build_sdist = _after_pages(build_meta.build_sdist)
build_wheel = _after_pages(build_meta.build_wheel)
get_requires_for_build_editable = _requirements
get_requires_for_build_sdist = _requirements
get_requires_for_build_wheel = _requirements
prepare_metadata_for_build_editable = build_meta.prepare_metadata_for_build_editable
prepare_metadata_for_build_wheel = build_meta.prepare_metadata_for_build_wheel
