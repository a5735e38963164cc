"""The failures that the product expects, each with a message meant for its user."""

from pydantic import ValidationError


class RepFPNError(Exception):
    """Base class: commands print these without a traceback."""


class InputError(RepFPNError, ValueError):
    """An image, file or setting cannot be used."""


class BundleError(RepFPNError):
    """A model's files are missing, damaged or of an unknown format."""


class BackendError(RepFPNError):
    """A runtime could not start, or gave an answer that cannot be trusted."""


def describe(error: ValidationError) -> str:
    """Each refused field of a config or manifest, with the reason."""
    return "; ".join(
        f"{'.'.join(map(str, fault['loc'])) or 'the file'}: {fault['msg']}"
        for fault in error.errors()
    )
