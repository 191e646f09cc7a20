import pytest

from workbench.conf.environment import BadSetting, Environment


@pytest.fixture
def read(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def sender(text):
        (tmp_path / ".env").write_text(text, "utf-8")
        return Environment.of_process().text("SENDER")

    return sender


@pytest.mark.parametrize("value", ["Zoë Lefèvre 😀", "Noë Fégî-Tiçdévä", "a+AGE-b", "a~{bc~}d", r"C:\new\table"])
def test_a_value_is_kept_as_written(read, value):
    assert read(f"SENDER={value}\n") == value


def test_a_name_counts_in_any_case(read):
    assert read("sender=hub") == "hub"


@pytest.mark.parametrize(("value", "fix"), [("“hub”", "straight quotes"), (r'"C:\data\new"', "single quotes")])
def test_a_value_that_would_silently_change_is_refused(read, value, fix):
    with pytest.raises(BadSetting, match=f"line 2: .*{fix}"):
        read(f"DEBUG=0\nSENDER={value}\n")
