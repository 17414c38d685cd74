"""What import-linter's contracts between packages cannot see."""

from graphlib import TopologicalSorter

import grimp


def test_no_module_imports_itself_in_a_circle():
    """Imports inside functions count too. The sorter raises if it finds a circle."""
    graph = grimp.build_graph("biastui", "engine", cache_dir=None)
    imports = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}
    assert set(TopologicalSorter(imports).static_order()) == graph.modules
