"""A study's folder, the views of it that are scored, and the lock on changing it."""

from howfar.analysis.study.folder import Limits, Study, all_locked, require_vacant, with_lock
from howfar.analysis.study.view import View

__all__ = ["Limits", "Study", "View", "all_locked", "require_vacant", "with_lock"]
