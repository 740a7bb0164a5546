import pytest

from nmt_model.errors import NmtError
from nmt_serving.formats import translate_file
from support.scripted import scripted, shout


@pytest.fixture
def convert(tmp_path):
    """Translates `content` as a file called `name`. Text gives text, and bytes give bytes."""

    def run(name, content, script=shout, language="es", **options):
        is_text = isinstance(content, str)
        (tmp_path / name).write_bytes(content.encode() if is_text else content)
        translator = script if hasattr(script, "beam") else scripted(script, language)
        translate_file(translator, tmp_path / name, tmp_path / "output", **options)
        result = (tmp_path / "output").read_bytes()
        return result.decode() if is_text else result

    return run


@pytest.fixture
def refusal(convert, tmp_path):
    """The one line that a file is refused with, having left the output as it was."""

    def run(name, *arguments, **options):
        (tmp_path / "output").write_text("before")
        with pytest.raises(NmtError) as caught:
            convert(name, *arguments, **options)
        assert (tmp_path / "output").read_text() == "before"
        assert not list(tmp_path.glob(".partial*"))
        assert "\n" not in str(caught.value)
        return str(caught.value).replace(f"{tmp_path}/", "")

    return run
