"""A study's folder, the views of it that are scored, and the lock on changing it."""

from howfar.analysis.study.folder import Limits, Study, require_vacant
from howfar.analysis.study.view import View

__all__ = ["Limits", "Study", "View", "require_vacant"]
