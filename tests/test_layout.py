import ast
from pathlib import Path

import skshift
from skshift.__main__ import main

LAYERS = """
    exceptions _types _atomic _parallel _parameters _boundary _data _numerics graph _learners
    _causal _overlap _independence _comparison _divergence discovery _scoring _measures statistics
    _shapley _attribution _tilting display _estimators _stress datasets __init__ __main__
""".split()  # noqa: SIM905


def test_a_module_imports_only_from_those_above_it():
    root, against = Path(skshift.__file__).parent, []
    for path in root.rglob("*.py"):
        layer = LAYERS.index(path.relative_to(root).parts[0].removesuffix(".py"))
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.ImportFrom) and node.module.split(".")[0] == "skshift":
                source = [*node.module.split("."), "__init__"][1]
                against += [(path.name, node.module)] * (LAYERS.index(source) > layer)
    assert against == []


def test_the_demonstration_prints_the_adult_table(capsys):
    main()
    printed = capsys.readouterr().out
    assert "gap of 0.2003" in printed
    assert all(node in printed for node in ("education", "occupation", "income"))
