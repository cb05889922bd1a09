import os
import shutil
import subprocess
import sys
from graphlib import TopologicalSorter
from pathlib import Path

import grimp

from support.paths import ROOT


def test_the_import_check_catches_each_kind_of_wrong_import(tmp_path):
    package = tmp_path / "tutorium"
    shutil.copytree(ROOT / "app", package)
    for layer in "http", "actors", "practice", "chatbots", "course", "db", "core", "responses":
        shutil.copytree(ROOT / layer, package / layer, ignore=shutil.ignore_patterns("web"))
    wrong = {
        "http.up": "tutorium.commands.backup",
        "http.top": "tutorium",
        "actors.up": "tutorium.http.up",
        "responses.up": "tutorium.core.errors",
        "responses.driver": "psycopg",
    }
    for module, imported in wrong.items():
        (package / f"{module.replace('.', '/')}.py").write_text(f"import {imported}\n")

    linter = Path(sys.executable).with_name("lint-imports")
    result = subprocess.run(
        [linter, "--no-cache", ROOT / ".importlinter"],
        cwd=tmp_path,
        env=os.environ | {"COLUMNS": "200"},
        capture_output=True,
        text=True,
    )

    assert result.returncode == 1
    for module, imported in wrong.items():
        assert f"tutorium.{module} -> {imported} (l.1)" in result.stdout


def test_importing_the_kit_loads_no_other_layer():
    program = (
        "import sys, tutorium.responses.server, tutorium.responses.hosting; print(*sys.modules)"
    )
    loaded = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    ours = {name.split(".")[1] for name in loaded if name.startswith("tutorium.")}
    assert ours == {"responses"}
    assert "psycopg" not in loaded


def test_no_module_imports_itself_by_way_of_others():
    """Imports within functions count too. A cycle raises an error that names its modules."""
    graph = grimp.build_graph("tutorium", "tutorium.http", cache_dir=None)
    imports = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}
    assert "tutorium.course.library" in imports["tutorium.wiring"]
    TopologicalSorter(imports).prepare()
