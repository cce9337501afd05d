"""The reference of the settings is made from the code."""

from docs.make_settings import PAGE, page


def test_the_settings_reference_is_current():
    assert PAGE.read_text(encoding="utf-8") == page(), "run: python docs/make_settings.py"
