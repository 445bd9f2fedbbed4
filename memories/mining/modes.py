from enum import StrEnum


class Mode(StrEnum):
    """How files are read: by what each holds, as a project's, or as conversations."""

    AUTO = "auto"
    PROJECT = "project"
    CONVOS = "convos"
