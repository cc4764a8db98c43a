"""What a CompileError holds, and what a refused call leaves behind."""

import importlib.util
import pickle
import textwrap

import pytest

import tack
from tests.language.helpers import arguments, program, refusal


def imported(path, source):
    path.write_text(textwrap.dedent(source), encoding="utf-8")
    spec = importlib.util.spec_from_file_location(path.stem, path)
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


@pytest.mark.quick
def test_an_error_quotes_each_inlined_call_with_carets(tmp_path):
    helpers, main = tmp_path / "helpers.py", tmp_path / "main.py"
    library = imported(
        helpers,
        """\
        import tack

        class Tools:
            @staticmethod
            @tack.func
            def inner(α):
                return α + α[0]

        @tack.func
        def outer(a):
            return (
                1 + Tools.inner(a)
            )
        """,
    )
    user = imported(
        main,
        """\
        import tack

        @tack.kernel
        def k(x, f):
            for i in range(len(x)):
                x[i] = 2 * f(x[i])
        """,
    )
    assert str(refusal(user.k, tack.ones(2), library.outer)) == textwrap.dedent(f"""\
        a float cannot be indexed
          File "{main}", line 6, in k
            x[i] = 2 * f(x[i])
                       ^^^^^^^
          File "{helpers}", line 12, in outer
            1 + Tools.inner(a)
                ^^^^^^^^^^^^^^
          File "{helpers}", line 7, in inner
            return α + α[0]
                       ^^^^""")


def test_unsupported_syntax_in_a_helper_has_the_chain_too():
    outside = "@tack.func\ndef f(a):\n    assert a\n@tack.func\ndef g(a):\n    f(a)"
    error = refusal(program("g(n)", outside=outside), *arguments())
    assert [(p.function, p.span) for p in error.positions] == [
        *(("k", "g(n)"), ("g", "f(a)"), ("f", "assert a"))
    ]


@pytest.mark.parametrize("call", ["v[i].cross(1)", "tack.math.clamp(v[i], m[i], 1)"])
def test_a_fault_in_a_call_of_the_library_points_at_the_user_s_line(call):
    error = refusal(program(f"out[i] = {call}"), *arguments())
    assert [position.span for position in error.positions] == [call]


@pytest.mark.quick
def test_a_refused_kernel_raises_on_every_call_and_changes_nothing(backend, capsys):
    kernel, args = program("out[i] = 1\nprint(i)\nout[i] = unknown(x[i])"), arguments()
    messages = {str(refusal(kernel, *args)) for _ in range(3)}
    assert len(messages) == 1
    assert "`unknown` is not defined" in messages.pop()
    assert not args[1].numpy().any()
    assert capsys.readouterr().out == ""


def test_a_refusal_holds_only_for_its_arguments_and_until_it_is_mended(backend):
    @tack.kernel
    def k(x):
        for i in range(len(x)):
            x[i] = later(x[i])

    x = tack.ones(1)
    assert "`later`" in refusal(k, x).message
    later = tack.func(lambda a: a + 1)
    k(x)
    assert "no axis" in refusal(k, tack.ones(())).message
    k(x)
    assert x[0] == 3


def test_an_error_survives_pickling():
    error = refusal(program("out[i] = unknown"), *arguments())
    assert str(pickle.loads(pickle.dumps(error))) == str(error)


def test_source_that_cannot_be_read_is_explained():
    names = {"tack": tack}
    exec("@tack.kernel\ndef k(x):\n    for i in range(1): x[i] = 1", names)
    with pytest.raises(tack.CompileError, match=r"source of k .*in a file or a notebook"):
        names["k"](tack.zeros(1))


def test_a_file_that_is_edited_after_import_compiles_as_it_was_imported(backend, tmp_path):
    source = "import tack\n@tack.kernel\ndef k(x):\n    for i in range(1): x[i] = 1\n"
    module = imported(tmp_path / "edited.py", source)
    (tmp_path / "edited.py").write_text("# Moved down.\n" + source.replace("= 1", "= 22"))
    x = tack.zeros(1)
    module.k(x)
    assert x[0] == 1
