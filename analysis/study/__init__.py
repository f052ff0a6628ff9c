"""A study's folder, the lock on changing it, and its views: the study under one treatment, at some or all images."""

from howfar.analysis.study.folder import Limits, Study, all_locked, require_vacant, with_lock
from howfar.analysis.study.view import View

__all__ = ["Limits", "Study", "View", "all_locked", "require_vacant", "with_lock"]
