"""Usage: python -m kerntrace [-o TRACE [OPTIONS]] [--] SCRIPT [ARGS]
       python -m kerntrace [-o TRACE [OPTIONS]] -m MODULE [ARGS]

Runs a script with every hook armed. In it and in its children, `import mspti`, `import itt` and
`import mstx` give kerntrace's modules. With -o it also records; `kerntrace run --help` has the
options.
"""

from __future__ import annotations

import builtins
import importlib.machinery
import importlib.util
import os
import pkgutil
import re
import runpy
import subprocess
import sys
import types
from typing import NoReturn

from kerntrace import _command

ALIASES = os.path.join(_command.FOLDER, "_aliases")


def refuse(message: str) -> NoReturn:
    print(f"kerntrace: {message}\nTry 'python -m kerntrace --help'.", file=sys.stderr)
    sys.exit(2)


def options_with_values() -> list[str]:
    """The long ones of `run`. Its help is asked, so that the two cannot come to differ."""
    usage = subprocess.check_output([_command.PROGRAM, "help", "run"], text=True)
    return re.findall(r"(--[a-z-]+) (?:'?[A-Z]|[a-z]+\|)", usage)


def split(words: list[str]) -> tuple[list[str], list[str], bool]:
    """The options, the program with its arguments, and whether the options name a trace."""
    count, records = 0, False
    valued: list[str] = []
    while count < len(words) and words[count].startswith("-") and words[count] not in ("-m", "--"):
        word = words[count]
        count += 1
        if word in ("-h", "--help"):
            print(__doc__, end="")
            sys.exit(0)
        if word.startswith("--"):
            valued = valued or options_with_values()
            records |= word.partition("=")[0] == "--output"
            count += word in valued
        elif "o" in word:
            records = True
            count += word.index("o") == len(word) - 1
    return words[:count], words[count:], records


def offer_aliases(place: int) -> None:
    sys.path.insert(place, ALIASES)
    os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, [ALIASES, os.getenv("PYTHONPATH")]))


def run_script(path: str, module: types.ModuleType) -> None:
    loader = importlib.machinery.SourceFileLoader("__main__", path)
    with open(path, "rb") as file:
        code = pkgutil.read_code(file)
    vars(module).update(__file__=path, __cached__=None, __loader__=loader)
    exec(code or loader.source_to_code(loader.get_data(path), path), vars(module))


def run_here(program: list[str], is_module: bool) -> None:
    # As for Python itself, the script's own folder comes first, unless -I or -P says otherwise.
    has_own_folder = not (sys.flags.isolated or getattr(sys.flags, "safe_path", False))
    offer_aliases(int(has_own_folder))
    sys.argv = program
    if is_module and importlib.util.find_spec(program[0].partition(".")[0]) is None:
        refuse(f"there is no module '{program[0]}'")
    # runpy's public functions put this module back at the script's last line, but its threads and
    # exit handlers go on, and may still pickle its classes. The private one is what `-m` calls.
    module = sys.modules["__main__"] = types.ModuleType("__main__")
    vars(module).update(__builtins__=builtins)
    run_module = runpy._run_module_as_main  # type: ignore[attr-defined]
    path = os.path.abspath(program[0])
    if is_module:
        run_module(program[0])
    elif pkgutil.get_importer(path):  # a folder or a zip file
        sys.path[: int(has_own_folder)] = [path]
        run_module("__main__", alter_argv=False)
    else:
        if has_own_folder:
            sys.path[0] = os.path.dirname(os.path.realpath(path))
        run_script(path, module)


def main() -> None:
    words = sys.argv[1:]
    options, rest, records = split(words)
    program = rest[1:] if rest[:1] in (["-m"], ["--"]) else rest
    is_module = rest[:1] == ["-m"]
    if not program:
        refuse("no script to run")
    if not is_module and not os.path.exists(program[0]):
        refuse(f"there is no script '{program[0]}'")
    if records:
        # The same command line, with the interpreter's own options, but without those of `run`.
        start = [os.fsdecode(word) for word in _command.as_started("cmdline")[1 : -len(words)]]
        _command.become_command(["run", *options, "--", sys.executable, *start, *rest])
    if options:
        refuse(f"'{options[0]}' is an option of recording, which needs -o TRACE")
    run_here(program, is_module)


if __name__ == "__main__":
    main()
