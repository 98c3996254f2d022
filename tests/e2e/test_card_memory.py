"""A bundled card's memory is what it offers, not the figure on its box."""

import json

import pytest

from support.paths import ROOT

OFFERED_MIB = {
    "t4": 15_360,
    "l4": 23_034,
    "l40s": 46_068,
    "rtx4090": 24_564,
    "a100-pcie": 81_920,
    "a100-sxm": 81_920,
    "h100-pcie": 81_559,
    "h100-sxm": 81_559,
    "h200": 143_771,
}
PROFILES = {path.stem: json.loads(path.read_text()) for path in ROOT.glob("analyzer/profiles/*")}


def test_data_sheet_cards_have_what_nvidia_smi_shows():
    found = {
        name: profile["device"]["memory_bytes"] / 2**20
        for name, profile in PROFILES.items()
        if profile.get("source") == "data sheet" and "device" in profile
    }
    assert found == OFFERED_MIB


@pytest.mark.parametrize("name", ["h100-sxm", "h200"])
def test_that_is_within_the_drivers_reserve_of_what_was_measured(name):
    measured_mib = PROFILES[f"{name}-measured"]["device"]["memory_bytes"] / 2**20
    assert 0 < OFFERED_MIB[name] - measured_mib < 700
