"""The card of a model: all that is needed to run it and to judge it."""

import hashlib
import json
from dataclasses import asdict, dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from cnvtool.errors import ModelError
from cnvtool.vocabulary import Task

FORMAT_VERSION = 1
CARD_FILE = "card.json"
TRAINING_IMAGES_FILE = "training-images.txt"  # one fingerprint a line


@dataclass(frozen=True, kw_only=True)
class ModelCard:
    format_version: int = FORMAT_VERSION
    name: str
    task: Task
    trained_on: str  # in a few words
    architecture: dict[str, dict[str, Any]]  # network name to its settings
    preprocessing: dict[str, Any]
    labels: list[str]
    thresholds: dict[str, float]
    calibration: dict[str, Any] = field(default_factory=dict)
    training_data: list[dict[str, str]] = field(default_factory=list)  # source, licence, labels
    training: dict[str, Any] = field(default_factory=dict)  # network name to its recipe
    figures: dict[str, Any] = field(default_factory=dict)
    limits: list[str] = field(default_factory=list)
    files: dict[str, str] = field(default_factory=dict)  # file name to SHA-256

    @cached_property
    def sha256(self) -> str:
        """Covers whatever can change an answer, and none of the descriptions."""
        decisive = [self.files, self.architecture, self.preprocessing, self.thresholds, self.calibration]
        return hashlib.sha256(json.dumps(decisive, sort_keys=True).encode()).hexdigest()

    def write(self, folder: Path) -> None:
        text = json.dumps(asdict(self), indent=2, ensure_ascii=False)
        (folder / CARD_FILE).write_text(text + "\n", encoding="utf-8")

    @classmethod
    def read(cls, folder: Path) -> "ModelCard":
        path = folder / CARD_FILE
        try:
            fields = json.loads(path.read_bytes())
            if fields["format_version"] > FORMAT_VERSION:
                raise ModelError(f"The model in {folder} was made by a newer cnvtool: upgrade to use it.")
            card = cls(**fields | {"task": Task(fields["task"])})
            weights = {f"{name}.{kind}" for name in card.architecture for kind in ("onnx", "safetensors")}
            if not weights <= card.files.keys() or any(Path(name).name != name for name in card.files):
                raise ValueError("its list of files does not match its networks")
        except FileNotFoundError:
            raise ModelError(f"{folder} is not a model folder: it has no {CARD_FILE}.") from None
        except (OSError, ValueError, KeyError, TypeError, AttributeError) as error:
            raise ModelError(f"The model card {path} is damaged ({error}).") from error
        return card
