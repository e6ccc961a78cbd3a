import ast
from collections import Counter
from pathlib import Path

import skshift
from skshift.__main__ import main

LAYERS = """
    exceptions _types _progress _atomic _parallel _parameters _boundary _data _numerics graph
    _learners _causal _overlap _independence _comparison _divergence discovery _accounts _scoring
    _measures statistics _shapley _unlabelled _attribution _segments _timeline _tilting display
    _estimators _stress datasets __init__ __main__
""".split()  # noqa: SIM905
ROOT = Path(skshift.__file__).parent
SOURCES = {path.relative_to(ROOT): path.read_text(encoding="utf-8") for path in ROOT.rglob("*.py")}


def imports():
    """Each importing file, its package, and the parts of a dotted name that it imports."""
    for path, source in SOURCES.items():
        for node in ast.walk(ast.parse(source)):
            if isinstance(node, ast.Import | ast.ImportFrom):
                assert not getattr(node, "level", 0), f"{path} has a relative import"
                start = node.module.split(".") if isinstance(node, ast.ImportFrom) else []
                for alias in node.names:
                    top, *parts = start + alias.name.split(".")
                    if top == "skshift" and parts:
                        yield str(path), path.parts[0].removesuffix(".py"), parts


def test_a_module_imports_only_from_those_above_it():
    place = {layer: k for k, layer in enumerate(LAYERS)}
    against = [
        (file, parts)
        for file, package, parts in imports()
        if place.get(parts[0], place["__init__"]) > place[package]
    ]
    assert against == []


def test_no_package_imports_a_private_module_or_name_of_another():
    against = [
        (file, parts)
        for file, package, parts in imports()
        if parts[0] != package and any(part.startswith("_") for part in parts[1:])
    ]
    assert against == []


def test_displays_import_nothing_that_fits():
    fitting = {"_learners", "_causal", "_overlap", "_independence", "_divergence", "_tilting"}
    used = {parts[0] for _, package, parts in imports() if package == "display"}
    assert not used & (fitting | {"_comparison", "_attribution"})


def test_no_two_classes_share_a_name():
    trees = (ast.parse(source).body for source in SOURCES.values())
    names = Counter(
        n.name.lstrip("_") for tree in trees for n in tree if isinstance(n, ast.ClassDef)
    )
    assert [name for name, count in names.items() if count > 1] == []


def test_every_constant_with_a_number_is_explained():
    """A comment stands directly above it, or above the run of constants that it is in."""
    bare = []
    for path, source in SOURCES.items():
        lines, explained_until = source.splitlines(), None
        for node in ast.parse(source).body:
            if not isinstance(node, ast.Assign | ast.AnnAssign):
                continue
            values = (each.value for each in ast.walk(node) if isinstance(each, ast.Constant))
            if lines[node.lineno - 2].startswith("#") or explained_until == node.lineno - 1:
                explained_until = node.end_lineno
            elif any(type(value) in (int, float) for value in values):
                bare.append(f"{path}:{node.lineno}")
    assert bare == []


def test_the_demonstration_prints_the_adult_table(capsys):
    main()
    printed = capsys.readouterr().out
    assert "gap of 0.2003" in printed
    assert all(node in printed for node in ("education", "occupation", "income"))
