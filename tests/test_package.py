import os
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
ADAPTERS = ["halluguard_litellm", "halluguard_openai", "langchain_halluguard"]
PACKAGES = [ROOT / "halluguard", *(ROOT / "integrations" / name for name in ADAPTERS)]
HEAVY = {"torch", "transformers", "litellm", "openai", "langchain_core", "sklearn"}


def run_python(code: str, **options) -> str:
    finished = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, **options)
    assert finished.returncode == 0, finished.stderr
    return finished.stdout


@pytest.mark.parametrize(
    "statement",
    [
        "import halluguard",
        "from halluguard import Refiner; Refiner().refine('What is the capital of France?')",
        "from halluguard.cli.app import app; app(['--help'], standalone_mode=False)",
    ],
)
def test_light_use_loads_nothing_heavy_and_opens_no_socket(statement):
    output = run_python(
        "import sys\n"
        "events = set()\n"
        "sys.addaudithook(lambda event, _: events.add(event))\n"
        f"{statement}\n"
        "print(*sys.modules, *events)"
    )
    seen = set(output.splitlines()[-1].split())
    assert "halluguard" in seen
    assert not seen & HEAVY
    assert not {event for event in seen if event.startswith("socket.")}


@pytest.fixture(scope="module")
def unpacked_wheel(tmp_path_factory) -> Path:
    folder = tmp_path_factory.mktemp("wheel")
    build = [sys.executable, "-m", "build", "--wheel", "--no-isolation", "--outdir", folder, ROOT]
    subprocess.run(build, check=True, capture_output=True)
    with zipfile.ZipFile(next(folder.glob("*.whl"))) as wheel:
        wheel.extractall(folder / "site")
    return folder / "site"


@pytest.mark.parametrize("package", PACKAGES, ids=lambda package: package.name)
def test_wheel_holds_every_file_of_the_package(unpacked_wheel, package):
    def files(folder: Path) -> set[Path]:
        found = (path for path in folder.rglob("*") if path.is_file() and path.suffix != ".pyc")
        return {path.relative_to(folder) for path in found}

    assert files(unpacked_wheel / package.name) == files(package)
    assert Path("py.typed") in files(package)


def test_every_package_imports_from_the_wheel(unpacked_wheel):
    names = [package.name for package in PACKAGES]
    output = run_python(
        f"for name in {names}: print(__import__(name).__file__)",
        cwd=unpacked_wheel.parent,
        env=os.environ | {"PYTHONPATH": str(unpacked_wheel), "LITELLM_LOCAL_MODEL_COST_MAP": "True"},
    )
    assert output.splitlines() == [str(unpacked_wheel / name / "__init__.py") for name in names]
