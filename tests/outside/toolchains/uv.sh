mkdir -p src/greet tests
printf '.venv\n__pycache__\n' >.gitignore
cat >pyproject.toml <<'E'
[project]
name = "greet"
version = "0.1.0"
requires-python = ">=3.9"
dependencies = ["six"]

[dependency-groups]
dev = ["pytest"]

[build-system]
requires = ["hatchling"]
build-backend = "hatchling.build"
E
cat >src/greet/__init__.py <<'E'
import six


def greet(times: int) -> str:
    return f"hello x{six.text_type(times)}"
E
cat >tests/test_old.py <<'E'
from greet import greet


def test_says_hello():
    assert greet(2).startswith("hello")
E
uv sync --quiet
