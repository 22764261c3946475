"""The names that scripts rely on. Released ones never leave names.txt, and new ones join it."""

import re
import sys
from pathlib import Path

import pytest
from support import ROOT, execute, kerntrace, package
from support.forge import Forge

PINNED = Path(__file__).with_name("names.txt")


def flags(folder):
    for command in re.findall(r"^  (\w+)  ", kerntrace("--help").stdout, re.M):
        offered = kerntrace("completion", "--", command, "-").stdout
        yield command, re.findall(r"^-[\w-]+", offered, re.M)


def columns(folder):
    forge = Forge().process()
    forge.kernel("k", 10, 20)
    trace = forge.write(folder / "trace")
    tables = "select name from pragma_table_list where schema = 'main' and name not like 'sqlite%'"
    for table in trace.column(tables):
        yield f"table {table}", trace.column(f"select name from pragma_table_info('{table}')")
    offered = kerntrace("completion", "--", "report", "--by", "").stdout
    views = re.findall(r"^(\w+)\t", offered, re.M)
    commands = {f"view {view}": ["report", trace, "--by", view] for view in views}
    commands |= {"diff": ["diff", trace, trace], "counters": ["counters", "--arch", "cpu"]}
    for name, words in commands.items():
        yield name, kerntrace(*words, "--format", "csv", status=None).stdout.split()[0].split(",")


def metrics(folder):
    text = (ROOT / "src/metrics/shipped.xml").read_text()
    for section, body in re.findall(r"^<(\w+)[^\n]*\n(.*?)^</\1>", text, re.M | re.S):
        yield section, re.findall(r'<(?:metric|set) name="?(\w+)', body)


def python(folder):
    script = package.SCENES / "names.py"
    for line in execute(sys.executable, script, env=package.install(folder)).stdout.splitlines():
        name, *words = line.split()
        yield name, words


@pytest.mark.parametrize("part", [flags, columns, metrics, python])
def test_every_name_is_pinned(part, tmp_path):
    pinned = set()
    for line in PINNED.read_text().splitlines():
        owner, _, words = line.partition(":")
        if owner.startswith(part.__name__):
            pinned |= {(owner, word) for word in ["", *words.split()]}
    found = {
        (f"{part.__name__} {owner}", word)
        for owner, words in part(tmp_path)
        for word in ["", *words]
    }
    assert not pinned - found, "scripts rely on these"
    assert not found - pinned, "add these to names.txt"
