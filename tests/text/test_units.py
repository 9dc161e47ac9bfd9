from fractions import Fraction

import pytest

from assay.text.facts.units import convert, read_unit
from assay.text.lexicon import load_table

# Pint's names, where ours would mean something else to it or nothing.
IN_PINT = {
    "ly": "light_year",
    "acre": "international_foot**2 * 43560",
    "fl oz": "fluid_ounce",
    "imperial gal": "imperial_gallon",
    "imperial pint": "imperial_pint",
    "long ton": "long_ton",
    "mpg": "mile/gallon",
    "rpm": "1/minute",
    "bpm": "1/minute",
    "Ah": "ampere_hour",
    "‰": "permille",
}
NOT_A_FACTOR_IN_PINT = {"month", "business_day", "international_unit", "percentage_point", "temperature", "angle"}
SIZES = [
    (name, entry[0])
    for dimension, units in load_table("units.toml")["units"].items()
    for name, entry in units.items()
    if dimension not in NOT_A_FACTOR_IN_PINT
]


@pytest.fixture(scope="module")
def registry():
    return pytest.importorskip("pint").UnitRegistry()


@pytest.mark.parametrize(("name", "size"), SIZES)
def test_sizes_agree_with_pint(registry, name, size):
    theirs = (1 * registry.parse_expression(IN_PINT.get(name, name))).to_base_units().magnitude
    assert float(Fraction(size)) == pytest.approx(theirs, rel=1e-12)


@pytest.mark.parametrize(
    ("value", "unit", "to", "wanted"),
    [
        (72, "km/h", "m/s", 20),
        (212, "°F", "°C", 100),
        (-40, "°C", "°F", -40),
        (1, "Mg", "mg", 10**9),
        (250, "mcg", "mg", Fraction(1, 4)),
        (1, "MB", "Mb", 8),
        (1, "KG", "grams", 1000),
        (1, "cubic metre", "litres", 1000),
        (2, "years", "months", 24),
        (1, "kWh", "kJ", 3600),
        (75, "cents", "$", Fraction(3, 4)),
        (10, "$ per month", "USD/year", 120),
        (1, "month", "days", None),
        (5, "business days", "days", None),
        (20, "€", "$", None),
        (5, "mg/kg", "mg", None),
        (5, "%", "percentage points", None),
    ],
)
def test_conversion(value, unit, to, wanted):
    assert convert(Fraction(value), read_unit(unit), read_unit(to)) == wanted


@pytest.mark.parametrize("text", ["", "apples", "mw", "km of road"])
def test_what_is_no_unit(text):
    assert read_unit(text) is None
