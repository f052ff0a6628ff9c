"""A study folder: where its parts lie, what they hold, and the lock on changing them."""

from howfar.analysis.study.folder import Limits, Study, require_vacant

__all__ = ["Limits", "Study", "require_vacant"]
