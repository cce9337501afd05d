"""The manual builds, and the README's links and example study are sound. The tutorials run in tests/workflow."""

import re
import subprocess
import sys
from pathlib import Path

import yaml

import evoensemble
from evoensemble.pipeline.plan import Plan

ROOT = Path(__file__).parents[1]


def test_the_site_builds_with_no_broken_link_and_documents_every_public_name(tmp_path):
    command = [sys.executable, "-m", "mkdocs", "build", "--strict", "--site-dir", tmp_path]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    reference = (tmp_path / "reference/api.html").read_text(encoding="utf-8")
    assert [name for name in evoensemble.__all__ if f'id="evoensemble.{name}"' not in reference] == []
    for page in tmp_path.rglob("*.html"):
        assert not re.search(r'<(script|link|img)[^>]* (src|href)="http', page.read_text(encoding="utf-8")), page


def test_links_into_the_manual_lead_to_its_pages():
    for name in ("README.md", "CHANGELOG.md", "results/README.md"):
        file = ROOT / name
        for target in re.findall(r"\]\(([^)#]+)", file.read_text(encoding="utf-8")):
            assert (file.parent / target).exists(), f"{name} links to {target}"


def test_the_readmes_study_is_valid():
    (study,) = re.findall(r"```yaml\n(.*?)```", (ROOT / "README.md").read_text(encoding="utf-8"), re.DOTALL)
    assert Plan(yaml.safe_load(study)).schedule.targets
