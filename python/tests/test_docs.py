import re
from pathlib import Path


def test_the_examples_run():
    examples = re.findall(r"```python\n(.*?)```", Path("docs/python.md").read_text("utf-8"), re.DOTALL)
    assert examples
    for example in examples:
        exec(example, {})
