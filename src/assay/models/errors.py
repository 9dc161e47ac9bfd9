"""How a model fails."""

from assay.core.errors import AssayError


class ModelError(AssayError):
    """A model that cannot be fetched, loaded or run. The message gives the cause."""


class RejectedRequestError(ModelError):
    """A server answered 400 or 422. The message is the server's own, which may name the option that it rejects."""


class TooLongError(ModelError):
    """A text that the model cannot read whole, and that would lose its meaning if it were cut."""
