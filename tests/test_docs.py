"""The examples of the README and the manual run, and print what their pages show."""

import re

import pytest
from manual import PAGES, ROOT, excerpt, outputs, refresh, split

from polycarve.cli import _parse

EXAMPLE = re.compile(r"^ *```(python|console)", re.MULTILINE)
PAGE = """\
```text title="rules.txt"
"late" if debt > {limit}
otherwise "paid"
```

```python
import polycarve
print(*polycarve.load("rules.txt").predict([{{"debt": 4}}, {{"debt": 9}}]))
```

```text
{labels}
```

```console
$ head -n 1 \\
    rules.txt
"late" if debt > {shown}
```

<!-- not run -->
```console
$ pip install .
```
"""


def check(page):
    for output in outputs(page):
        line = page.read_text(encoding="utf-8").count("\n", 0, output.start) + 1
        advice = f"{page.name}:{line} shows other output. If it is right now: make docs-output"
        assert "\n".join(output.shown) == "\n".join(excerpt(output.shown, output.printed)), advice


@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if EXAMPLE.search(page.read_text(encoding="utf-8"))],
    ids=lambda page: page.relative_to(ROOT).as_posix(),
)
def test_the_examples_print_what_the_page_shows(page):
    check(page)


def test_commands_that_are_not_run_still_take_their_flags():
    text = "".join(page.read_text(encoding="utf-8") for page in PAGES).replace("\\\n", "")
    commands = [split(line) for line in re.findall(r"(?m)^ *\$ polycarve ([a-z].*)", text)]
    assert len(commands) > 20
    for words in commands:
        assert "--help" in words or _parse(words).command == words[0]


@pytest.mark.parametrize(("labels", "shown"), [("late late", 5), ("paid late", 3)])
def test_stale_output_fails_until_it_is_refreshed(tmp_path, labels, shown):
    page = tmp_path / "page.md"
    page.write_text(PAGE.format(limit=5, labels=labels, shown=shown))
    with pytest.raises(AssertionError, match="shows other output"):
        check(page)
    assert refresh(page)
    assert page.read_text() == PAGE.format(limit=5, labels="paid late", shown=5)
    check(page)


def test_a_refresh_keeps_the_gaps_of_an_excerpt():
    printed = ["card", "  a 1", "", "Score on 90 rows", "  AUC 0.81", "  KS 0.52", "", "Drift"]
    shown = ["...", "Score on 1,000 rows", "  KS 0.4", "..."]
    assert excerpt(shown, printed) == ["...", *printed[3:6], "..."]
    assert excerpt(["card", "...", "Drift"], printed) == ["card", "...", "Drift"]
    assert excerpt(["a 9", "...", "a 9"], ["a 1", "a 2", "a 3"]) == ["a 1", "...", "a 3"]
    assert excerpt(["card", "...", "gone"], printed) != ["card", "...", "gone"]
