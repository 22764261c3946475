"""The SDK as it is installed: its binary interface, and building against it."""

import re
import shutil
import sys
from pathlib import Path

import pytest
from support import BUILD, LIBRARY, ROOT, execute

HEADERS = ["status.h", "activity.h", "session.h", "reader.h", "annotate.h"]
# A line of it may only grow at its end, and never go.
PINNED = Path(__file__).with_name("sdk_abi.txt")


def declarations():
    text = "".join((ROOT / "include" / "kerntrace" / name).read_text() for name in HEADERS)
    return re.sub(r"/\*.*?\*/", "", text, flags=re.DOTALL)


def layouts(folder):
    """A line for each struct with its fields' offsets, sizes and types, each enum and constant."""
    code = []
    for word, name, body in re.findall(r"(struct|enum) (\w+) \{(.*?)\n\}", declarations(), re.S):
        code.append(f'printf("{word} {name}");')
        for constant in re.findall(r"(\w+) =", body):
            code.append(f'printf(" {constant}=%d", {constant});')
        body = re.sub(r"\(\*(\w+)\)\(.*?\)", r"*\1", re.sub(r"\{.*\}", "", body, flags=re.S))
        for kind, fields in re.findall(
            r"(\w+)([ *]+\w+(?:\[\d\]|, \*?\w+)*);", " ".join(body.split())
        ):
            for field in re.findall(r"[a-z]\w*", fields) if word == "struct" else []:
                place = f"offsetof(struct {name}, {field}), sizeof ((struct {name} *)0)->{field}"
                code.append(f'printf(" {field}@%zu+%zu:{kind}", {place});')
        code.append('puts("");')
    for name in re.findall(r"^#define (KT_\w*[^_\W]) ", declarations(), re.M):
        code.append(f'printf("define {name} %#llx\\n", (unsigned long long){name});')
    includes = "".join(f"#include <kerntrace/{name}>\n" for name in HEADERS)
    (folder / "abi.c").write_text(f"{includes}int main(void) {{{''.join(code)}}}\n")
    strict = ["-std=c99", "-pedantic", "-Wall", "-Wextra", "-Wpadded", "-Werror"]
    execute("cc", *strict, f"-I{ROOT}/include", "abi.c", "-o", "abi", cwd=folder)
    return execute(folder / "abi").stdout.splitlines()


def prototypes():
    """Of functions, callbacks and the entries of tables."""
    found = re.findall(r"^(?:\w| {4}\w+ \(\*)[\w *()]*\([^;{}]*\);", declarations(), re.M)
    return [" ".join(text.split()) for text in found]


def exports(library):
    names = execute("nm", "-D", "--defined-only", "-j", library).stdout.split()
    return [name for name in names if name.startswith("kt_")]


def test_the_binary_interface_is_as_pinned(tmp_path):
    symbols = exports(LIBRARY) + exports(LIBRARY.with_name("libkerntrace-read.so.1"))
    assert sorted(symbols) + layouts(tmp_path) + prototypes() == PINNED.read_text().splitlines()
    declared = set(
        re.findall(r"^(?!typedef|static)\w[\w *]*\b(kt_\w+)\(", declarations(), re.MULTILINE)
    )
    assert declared - {name.split("@")[0] for name in symbols} == {"kt_tool_start"}


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    """An install that has been moved."""
    folder = tmp_path_factory.mktemp("install")
    execute("cmake", "--install", BUILD, "--prefix", folder / "first")
    return (folder / "first").rename(folder / "moved")


@pytest.mark.parametrize("library", ["capstone", "xxhash", "yajl", "zlib", "zstd"])
def test_a_linked_library_s_notice_is_installed(prefix, library):
    if f"{library.upper()}_NOTICE-NOTFOUND" in (BUILD / "CMakeCache.txt").read_text():
        pytest.skip("this host's package has no notice")
    text = (prefix / "share/doc/kerntrace/licenses" / f"{library}.txt").read_text().lower()
    assert library in text and "copyright" in text


def build_with_pkg_config(prefix, source, out):
    def flags(*packages):
        env = {"PKG_CONFIG_PATH": prefix / "lib" / "pkgconfig"}
        return execute("pkg-config", "--cflags", "--libs", *packages, env=env).stdout.split()

    for tool in ("tracer", "callbacks"):
        library = out / f"lib{tool}.so"
        execute("cc", "-shared", "-fPIC", source / f"{tool}.c", "-o", library, *flags("kerntrace"))
    both = flags("kerntrace", "kerntrace-read")
    for tool in ("counters", "device_samples", "pc_samples"):
        execute("cc", "-shared", "-fPIC", source / f"{tool}.c", "-o", out / f"lib{tool}.so", *both)
    # As C++, which the headers must suit too.
    program = "#include <kerntrace/kerntrace.h>\n#include <kerntrace/reader.h>\n"
    program += "int main() { return !kt_version() || !kt_reader_table_name(0); }"
    execute("c++", "-pedantic", "-Werror", "-xc++", "-", "-o", out / "both", *both, input=program)
    execute(out / "both")
    execute("cc", source / "session.c", "-o", out / "session", *flags("kerntrace", "OpenCL"))


def build_with_cmake(prefix, source, out):
    execute("cmake", "-S", source, "-B", out, f"-DCMAKE_PREFIX_PATH={prefix}")
    execute("cmake", "--build", out)


@pytest.mark.parametrize("build", [build_with_pkg_config, build_with_cmake])
def test_the_examples_build_outside_the_tree(prefix, tmp_path, build):
    build(prefix, prefix / "share" / "kerntrace" / "examples" / "sdk", tmp_path)
    steps = ["10 kernels", "20 kernels", "30 kernels"]
    assert re.findall(r"\d+ kernels", execute(tmp_path / "session").stdout) == steps
    tools = ["--tool", "libtracer.so", "--tool", "libcallbacks.so"]
    tools += [f"--tool=lib{tool}.so" for tool in ("counters", "device_samples", "pc_samples")]
    done = execute(prefix / "bin" / "kerntrace", "run", "-q", *tools, "./session", cwd=tmp_path)
    assert re.findall(r"\d+ kernels", done.stdout) == steps
    assert "KERNEL_DISPATCH 65\n" in done.stderr and done.stderr.count("clFinish = 0") == 4
    for words in ("kernel 65 is ", " cpu cpu_time_ns = ", " on the CPU in "):
        assert words in done.stderr


def test_a_second_copy_of_the_library_is_the_first(tmp_path, record):
    copy = shutil.copy(LIBRARY, tmp_path)
    (tmp_path / "user.c").write_text("int kt_arm(void); int arm(void) { return kt_arm(); }")
    execute("cc", "-shared", "-fPIC", "user.c", copy, f"-Wl,-rpath,{tmp_path}", cwd=tmp_path)
    script = f"""if 1:
        import ctypes
        assert ctypes.CDLL("{tmp_path}/a.out").arm() == 0
        assert "{copy}" not in open("/proc/self/maps").read()
        second = ctypes.CDLL("{copy}")
        second.kt_error_message.restype = ctypes.c_char_p
        assert second.kt_arm() and b"was loaded first" in second.kt_error_message()"""
    record(sys.executable, "-c", script)
