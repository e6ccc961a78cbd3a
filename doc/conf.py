"""Sphinx settings. Snippets are doctests that pytest runs; the gallery runs during the build."""

from importlib.metadata import version as installed_version

project = "skshift"
copyright = "2027, The skshift developers"
release = installed_version("scikit-shift")

extensions = [
    "sphinx.ext.autodoc",
    "sphinx.ext.autosummary",
    "numpydoc",
    "sphinx_gallery.gen_gallery",
]
exclude_patterns = ["_build", "_templates"]
templates_path = ["_templates"]
default_role = "literal"
html_theme = "pydata_sphinx_theme"
html_title = "skshift"
html_theme_options = {"header_links_before_dropdown": 6}

autodoc_typehints = "none"
numpydoc_show_class_members = False
numpydoc_class_members_toctree = False

sphinx_gallery_conf = {
    "examples_dirs": "../examples",
    "gallery_dirs": "auto_examples",
    "within_subsection_order": "FileNameSortKey",
    "download_all_examples": False,
    "abort_on_example_error": True,
    "run_stale_examples": True,
}
