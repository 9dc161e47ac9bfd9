"""A blind study with people: building it, taking votes, and finding which signals may become gates."""

from assay.compare.study.folder import Ballot, Study, build_study
from assay.compare.study.key import StudyPair

__all__ = ["Ballot", "Study", "StudyPair", "build_study"]
