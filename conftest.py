"""Fits the tests to the machine. onnxruntime may be absent, as on Python 3.15."""

import signal
from importlib.util import find_spec

import pytest

NO_RUNTIME = find_spec("onnxruntime") is None
collect_ignore = ["tests/export/test_onnx.py"] * NO_RUNTIME


def pytest_configure():
    # A shell starts a background job with interrupts ignored, and some tests send one.
    signal.signal(signal.SIGINT, signal.default_int_handler)


def pytest_runtest_setup(item):
    if NO_RUNTIME and ("onnx" in item.name or "docs/export.md" in item.name):
        pytest.skip("onnxruntime is not installed")
