"""What a patch raises when it cannot be applied."""


class PatchError(Exception):
    """A patch or a plugin could not be applied. Nothing was changed."""


class PatchConflict(PatchError, ValueError):
    """Two patches replace the same name."""
