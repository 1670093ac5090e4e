"""The closed vocabularies of results and manifests."""

from enum import StrEnum

NO_CNV_REASON = "CNV: none seen in this image; other disease not assessed."
COMPONENTS = ("under_rpe", "above_rpe")  # of a lesion on a B-scan


class Task(StrEnum):
    SUBTYPE = "subtype"
    ACTIVITY = "activity"


class Status(StrEnum):
    OK = "ok"
    UNCERTAIN = "uncertain"
    NO_CNV = "no_cnv"
    UNGRADABLE = "ungradable"
    SKIPPED = "skipped"
    ERROR = "error"

    @property
    def answered(self) -> bool:
        return self in (Status.OK, Status.UNCERTAIN, Status.NO_CNV)


class Subtype(StrEnum):
    TYPE1 = "type1"
    TYPE2 = "type2"
    MIXED = "mixed"


class Sign(StrEnum):
    """The five Coscas criteria."""

    SHAPE = "shape"
    BRANCHING = "branching"
    ANASTOMOSES = "anastomoses"
    ARCADE = "arcade"
    HALO = "halo"


class Activity(StrEnum):
    ACTIVE = "active"
    INACTIVE = "inactive"
    INDETERMINATE = "indeterminate"


class Laterality(StrEnum):
    OD = "OD"
    OS = "OS"


class Picture(StrEnum):
    """What an image offered as an outer-retina slab really shows."""

    OUTER = "outer"
    INNER = "inner"
    CHORIOCAPILLARIS = "choriocapillaris"
    OTHER = "other"
