import os

import pytest

from sweep.builds.indexes import uv_settings
from sweep.errors import SweepError


@pytest.fixture
def config(tmp_path, monkeypatch):
    """The user's configuration folder, with nothing else set."""
    for name in [name for name in os.environ if name.startswith(("PIP_", "UV_", "SSL_"))]:
        monkeypatch.delenv(name)
    for name in ("HOME", "XDG_CONFIG_HOME", "XDG_CONFIG_DIRS"):
        monkeypatch.setenv(name, str(tmp_path))
    monkeypatch.chdir(tmp_path)
    (tmp_path / "pip").mkdir()
    (tmp_path / "uv").mkdir()
    return tmp_path


def test_pips_file_is_translated_and_absent_folders_are_passed_over(config):
    (config / "pip/pip.conf").write_text(
        "[global]\nindex_url = https://global.invalid/simple\ncert = /our.pem\n"
        f"extra-index-url =\n  file:///absent/simple\n  https://extra.invalid/simple\nfind-links = /absent {config}\n"
        "[install]\nindex-url = https://me:p%40ss@install.invalid/simple\n"
    )
    env, flags = uv_settings()
    assert env["UV_DEFAULT_INDEX"] == "https://me:p%40ss@install.invalid/simple"
    assert env["UV_EXTRA_INDEX_URL"] == "https://extra.invalid/simple"
    assert (env["UV_FIND_LINKS"], env["SSL_CERT_FILE"], flags) == (str(config), "/our.pem", [])


def test_a_variable_wins_over_a_file_and_uv_over_pip(config, monkeypatch):
    (config / "pip/pip.conf").write_text("[global]\nindex-url = https://pip-file.invalid\nno-index = true\n")
    assert uv_settings()[1] == ["--no-index"]
    (config / "uv/uv.toml").write_text('[[index]]\nurl = "https://uv-file.invalid"\ndefault = true\n')
    assert "UV_DEFAULT_INDEX" not in uv_settings()[0]
    monkeypatch.setenv("PIP_INDEX_URL", "https://pip-variable.invalid")
    assert uv_settings()[0]["UV_DEFAULT_INDEX"] == "https://pip-variable.invalid"
    monkeypatch.setenv("UV_INDEX_URL", "https://uv-variable.invalid")
    assert "UV_DEFAULT_INDEX" not in uv_settings()[0]


@pytest.mark.parametrize(
    ("variable", "project"),
    [
        ("UV_EXTRA_INDEX_URL", ""),
        ("UV_INDEX", ""),
        (None, '[[tool.uv.index]]\nname = "torch"\nurl = "https://added.invalid"\nexplicit = true\n'),
        (None, '[tool.uv]\nextra-index-url = ["https://added.invalid"]\n'),
    ],
)
def test_an_additional_index_keeps_pips_mirror(config, monkeypatch, variable, project):
    (config / "pip/pip.conf").write_text(
        "[global]\nindex-url = https://mirror.invalid\nextra-index-url = https://more.invalid"
    )
    (config / "pyproject.toml").write_text(project)
    if variable:
        monkeypatch.setenv(variable, "https://added.invalid")
    env, _ = uv_settings()
    assert env["UV_DEFAULT_INDEX"] == "https://mirror.invalid"
    assert "https://more.invalid" in env["UV_EXTRA_INDEX_URL"].split()
    assert variable is None or "https://added.invalid" in env[variable].split()


def test_what_would_swap_a_build_is_not_passed_on(config, monkeypatch):
    monkeypatch.setenv("UV_OVERRIDE", "overrides.txt")
    assert "UV_OVERRIDE" not in uv_settings()[0]


def test_a_damaged_file_is_named_and_never_ignored(config):
    (config / "pip/pip.conf").write_text("index-url = https://private.invalid")
    with pytest.raises(SweepError, match=r"pip/pip\.conf"):
        uv_settings()
