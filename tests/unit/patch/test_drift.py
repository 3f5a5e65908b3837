from importlib import import_module

import pytest

from npuport.patch import NPUPatchHelper, expects, fingerprint, get_patch_summary

SOURCE = """
def norm(x, eps=0):
    '''Normalise.'''
    return f"{x['a']:{eps}} é", x * 2
"""
# Plugins store fingerprints, so no release and no version of Python may change this one.
PINNED = "v1-70215ed6246c"


def patched(modules, source):
    modules({"lib": source})

    class Fast(NPUPatchHelper[import_module("lib")]):
        added = True

        @expects("v1-of-another-release", PINNED)
        def norm(x):
            return x

    Fast.apply_patch()
    return hasattr(import_module("lib"), "added")


def test_the_fingerprint_is_stable(modules):
    modules({"lib": SOURCE})
    assert fingerprint(import_module("lib").norm) == PINNED


def test_comments_docstrings_and_layout_are_no_drift(modules):
    assert patched(modules, SOURCE.replace("Normalise.'''", "New.'''  # Why\n").replace(" * ", "*"))


@pytest.mark.parametrize(
    ("source", "reason"),
    [
        (SOURCE.replace("* 2", "* 3"), "lib.norm has changed: it is v1-"),
        (SOURCE.replace("eps=0", "eps=None"), "lib.norm has changed"),
        (SOURCE.replace("eps=0", "eps=False"), "lib.norm has changed"),
        (SOURCE.replace("def norm", "def normalise"), "lib.norm no longer exists"),
        ("norm = abs", "without source"),
    ],
)
def test_defect_10_drift_holds_the_whole_patch_back(modules, caplog, source, reason):
    assert not patched(modules, source)
    assert get_patch_summary()[0]["status"] == "drifted"
    assert reason in caplog.text


def test_each_kind_of_member_has_a_fingerprint_of_its_own():
    class Model:
        size = 1

        @classmethod
        def make(cls):
            pass

        @property
        def name(self):
            pass

    members = [Model, *(vars(Model)[name] for name in ("size", "make", "name"))]
    assert len(set(map(fingerprint, members))) == 4
    assert fingerprint(Model.make) == fingerprint(vars(Model)["make"])
