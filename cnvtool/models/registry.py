"""Where models live: shipped with the package, added by the user, or in any folder."""

import hashlib
import os
import re
import shutil
import tempfile
from dataclasses import dataclass, replace
from pathlib import Path

from cnvtool.errors import ModelError
from cnvtool.models.card import CARD_FILE, TRAINING_IMAGES_FILE, ModelCard
from cnvtool.vocabulary import Task

DEFAULT_MODELS = {Task.SUBTYPE: "erdf-net", Task.ACTIVITY: "cnv-net"}

_PACKAGE = Path(__file__).resolve().parents[1]
# A wheel holds the weights inside the package; a checkout holds them beside it.
SHIPPED_FOLDER = _PACKAGE / "weights" if (_PACKAGE / "weights").is_dir() else _PACKAGE.parent / "weights"


@dataclass(frozen=True)
class StoredModel:
    folder: Path
    card: ModelCard

    @classmethod
    def open(cls, folder: Path) -> "StoredModel":
        return cls(folder.resolve(), ModelCard.read(folder))

    @property
    def shipped(self) -> bool:
        return self.folder.parent == SHIPPED_FOLDER

    def read(self, name: str) -> bytes:
        """The content of one of the model's files, checked against the card."""
        path = self.folder / name
        try:
            content = path.read_bytes()
        except OSError as error:
            raise ModelError(f"The model file {path} cannot be read ({error.strerror}).") from error
        if hashlib.sha256(content).hexdigest() != self.card.files[name]:
            raise ModelError(f"The model file {path} is damaged (wrong SHA-256): install or copy it again.")
        return content

    def verify(self) -> None:
        for name in self.card.files:
            self.read(name)

    def training_images(self) -> frozenset[str]:
        """Fingerprints of the images that this model, or one it started from, has seen."""
        if TRAINING_IMAGES_FILE not in self.card.files:
            return frozenset()
        return frozenset(self.read(TRAINING_IMAGES_FILE).decode().split())


def home_folder() -> Path:
    """Where added models and the pseudonym key are kept."""
    return Path(os.environ.get("CNVTOOL_HOME") or Path.home() / ".cnvtool")


def user_folder() -> Path:
    return home_folder() / "models"


def _registered() -> dict[str, Path]:
    cards = [card for root in (SHIPPED_FOLDER, user_folder()) for card in sorted(root.glob(f"*/{CARD_FILE}"))]
    return {card.parent.name: card.parent for card in cards if not card.parent.name.startswith(".")}


def list_models() -> tuple[list[StoredModel], list[ModelError]]:
    """The registered models, and what is wrong with those that cannot be opened."""
    models, damaged = [], []
    for folder in _registered().values():
        try:
            models.append(StoredModel.open(folder))
        except ModelError as error:
            damaged.append(error)
    return models, damaged


def find_model(model: str | Path | None, task: Task | None = None) -> StoredModel:
    """Resolve a registered name or a folder; None is the shipped model of `task`."""
    if model is None and task is not None:
        return StoredModel.open(SHIPPED_FOLDER / DEFAULT_MODELS[task])
    registered = _registered()
    if isinstance(model, str) and model in registered:
        found = StoredModel.open(registered[model])
    elif model and Path(model).is_dir():
        found = StoredModel.open(Path(model))
    else:
        raise ModelError(f"There is no model '{model}': give a folder or one of {', '.join(registered)}.")
    if task is not None and found.card.task != task:
        raise ModelError(f"The model '{model}' is for {found.card.task}, but this needs one for {task}.")
    return found


def add_model(folder: Path, *, name: str | None = None) -> StoredModel:
    """Copy a model folder into the user's registry."""
    source = StoredModel.open(folder)
    name = name or source.card.name
    if not re.fullmatch(r"\w[\w.-]*", name):
        raise ModelError(f"'{name}' cannot name a model: use letters, digits, dots and dashes with --name.")
    if name in _registered():
        raise ModelError(f"A model named '{name}' exists already: remove it, or choose another --name.")
    user_folder().mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=user_folder(), prefix=".") as scratch:
        staged = Path(scratch) / name
        staged.mkdir()
        for file in source.card.files:
            (staged / file).write_bytes(source.read(file))
        replace(source.card, name=name).write(staged)
        return StoredModel.open(staged.rename(user_folder() / name))


def remove_model(name: str) -> None:
    """Delete the registry's copy of a model that the user added."""
    folder = _registered().get(name)
    if folder is None:
        raise ModelError(f"There is no added model named '{name}'.")
    if folder.parent == SHIPPED_FOLDER:
        raise ModelError(f"'{name}' is shipped with cnvtool and cannot be removed.")
    shutil.rmtree(folder)
