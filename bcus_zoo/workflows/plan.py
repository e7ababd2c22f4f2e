"""A model's class and its recipe, with the user's changes applied and checked."""

import hashlib
import inspect
import os
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, replace
from typing import Any

from bcus_zoo.datamodules.spec import ImageSize
from bcus_zoo.errors import InputError
from bcus_zoo.evaluation.calibration import check_target
from bcus_zoo.models.arguments import plain
from bcus_zoo.models.registry import model_class
from bcus_zoo.models.zoo_model import ZooModel, load
from bcus_zoo.workflows.launch import Layout, find_layout
from bcus_zoo.workflows.recipes import FINE_TUNING_LR, ZOO, Recipe

TEACHER = "rpf-eld-teacher"
TEACHER_PREFIX = "teacher."
INPUT = ("image_size", "keep_aspect")


@dataclass(frozen=True)
class Training:
    """The choices that `train` and `cross_validate` take as keywords. `None` leaves one to the recipe.

    Attributes:
        recipe: `default` or `paper`.
        backbone: A timm name.
        pretrained: `True`, `False`, or a local file of starting weights.
        image_size: One side of a square, or (height, width).
        epochs: At most this many. A teacher gets no more than that either.
        teacher_epochs: For the teacher alone.
        batch_size: Images a batch, in each process.
        arguments: Further arguments of the constructor. `teacher.NAME` goes to the teacher's.
        seed: Seeds the weights, the order and the augmentation, but not the split.
        target_sensitivity: The sensitivity that the operating point should keep on new cases.
        device: `auto`, `cpu`, `cuda` or `mps`.
        precision: `auto`, `32` or `bf16`.
        workers: Loader processes; by default none on a CPU, and several with a GPU.
        init: A trained network to fine-tune: the name of shipped weights, or a saved model.
        devices: Training processes on each node: one for each GPU. By default 1, or what torchrun started.
        num_nodes: Machines, under torchrun or srun.
        cache_gb: The most memory that resized images take on a node; 2 GB by default.
    """

    recipe: str = "default"
    backbone: str | None = None
    pretrained: Any = None
    image_size: ImageSize | None = None
    epochs: int | None = None
    teacher_epochs: int | None = None
    batch_size: int | None = None
    arguments: Mapping[str, Any] = field(default_factory=dict)
    seed: int = 0
    target_sensitivity: float | None = None
    device: str = "auto"
    precision: str = "auto"
    workers: int | None = None
    init: str | os.PathLike[str] | None = None
    devices: int | None = None
    num_nodes: int | None = None
    cache_gb: float | None = None

    def __post_init__(self) -> None:
        if self.recipe not in ("default", "paper"):
            raise InputError(f'There is no recipe "{self.recipe}". Choose default or paper.')
        for name in ("epochs", "teacher_epochs", "batch_size"):
            if (count := getattr(self, name)) is not None and count < 1:
                raise InputError(f"{name} is {count}. Make it 1 or more.")
        for name in ("seed", "workers"):
            if (number := getattr(self, name)) is not None and number < 0:
                raise InputError(f"{name} is {number}. Make it 0 or more.")
        check_target(self.target_sensitivity)

    @property
    def layout(self) -> Layout:
        return find_layout(self.devices, self.num_nodes)


@dataclass(frozen=True)
class Plan:
    """Everything that decides what is trained."""

    model: type[ZooModel]
    recipe: Recipe
    training: Training
    source: Any = None  # the network that `init` names

    @property
    def is_network(self) -> bool:
        return is_network(self.model)

    def settings(self) -> dict[str, Any]:
        """For `run.json`, and for telling whether an interrupted run is this one."""
        recipe = asdict(self.recipe) if self.is_network else {"arguments": self.recipe.arguments}
        processes = self.training.layout.processes  # their batches add up, so the result depends on it
        return {
            "model": self.model.name,
            "recipe": self.training.recipe,
            "seed": self.training.seed,
            "target_sensitivity": self.training.target_sensitivity,
            **plain(recipe),
            **({} if self.source is None else {"init": _fingerprint(self.source)}),
            **({"processes": processes} if processes > 1 else {}),
        }


def is_network(model: type[ZooModel] | ZooModel) -> bool:
    return hasattr(model, "training_step")


def make_plan(model: str | type[ZooModel] | None, training: Training) -> Plan:
    source = None if training.init is None else load(training.init)
    cls = _class_of(type(source) if model is None and source is not None else model)
    recipe = _base_recipe(cls, training)
    if source is not None:
        recipe = _fine_tuning(cls, recipe, source, training)
    named = {name: getattr(training, name) for name in ("backbone", "pretrained", "image_size")}
    arguments = {name: value for name, value in named.items() if value is not None} | dict(training.arguments)
    schedule = {name: int(value) for name in ("epochs", "batch_size") if (value := getattr(training, name))}
    if schedule and not is_network(cls):
        raise InputError(f"{cls.name} is no network, and has no {' or '.join(schedule)}. Leave that out.")
    if training.layout.processes > 1 and not is_network(cls):
        raise InputError(f"{cls.name} is no network, and trains in one process. Leave out --devices.")
    if recipe.teacher is not None:
        for_teacher = {
            name.removeprefix(TEACHER_PREFIX): arguments.pop(name)
            for name in list(arguments)
            if not _accepts(cls, name) or name in ("backbone", *INPUT)
        }
        if "pretrained" in arguments:
            for_teacher.setdefault("pretrained", arguments["pretrained"])
        usual = recipe.teacher.epochs
        epochs = int(training.teacher_epochs or min(usual, training.epochs or usual))
        teacher = _changed(recipe.teacher, model_class(TEACHER), for_teacher, schedule | {"epochs": epochs})
        recipe = replace(recipe, teacher=teacher)
    elif training.teacher_epochs:
        raise InputError(f"{cls.name} has no teacher. Leave out teacher_epochs.")
    if source is not None:  # a student's constructor leaves these to its teacher
        recipe = recipe.with_arguments(**{name: arguments.pop(name) for name in INPUT if name in arguments})
    return Plan(cls, _changed(recipe, cls, arguments, schedule), training, source)


def _fine_tuning(cls: type[ZooModel], recipe: Recipe, source: Any, training: Training) -> Recipe:
    """The source's own settings and a gentler rate. A student learns from the labels, with no new teacher."""
    source.check_adaptable()
    if not issubclass(cls, type(source)):
        raise InputError(f"--init names weights of {source.name}, not of {cls.name}. Leave out --model.")
    if training.backbone is not None or training.pretrained is not None:
        raise InputError("--init fixes the backbone and its weights. Leave out --backbone and --pretrained.")
    usual = recipe.arguments.get("lr", getattr(_parameters(cls).get("lr"), "default", source.lr))
    rate = {"lr": min(FINE_TUNING_LR * usual, source.lr)} if _accepts(cls, "lr") else {}
    return replace(recipe, arguments=rate, teacher=None)


def _fingerprint(model: ZooModel) -> str:
    """In place of its path, which a run's files must not hold."""
    return hashlib.sha256(b"".join(array.tobytes() for array in model.weights().values())).hexdigest()


def _class_of(model: Any) -> type[ZooModel]:
    if model is None:
        raise InputError(
            f"Name a model with --model ({', '.join(ZOO)}), or weights to start from with --init."
        )
    if isinstance(model, str):
        if model not in ZOO:
            raise InputError(f'There is no model "{model}". Choose one of {", ".join(ZOO)}.')
        return model_class(model)
    if not (isinstance(model, type) and issubclass(model, ZooModel)):
        raise InputError(
            f"Give a model's name or class, not a {type(model).__name__}: every split starts from a new "
            "model. Pass the constructor's arguments as arguments={...}."
        )
    return model


def _base_recipe(cls: type[ZooModel], training: Training) -> Recipe:
    """The recipe of the class, or of the zoo's class that it descends from."""
    ancestor: Any = next((base for base in cls.__mro__ if vars(base).get("name") in (*ZOO, TEACHER)), None)
    if ancestor is None:
        return Recipe()
    entry = ZOO["rpf-eld" if ancestor.name == TEACHER else ancestor.name]
    recipe = entry.paper if training.recipe == "paper" else entry.default
    if training.recipe == "default" and entry.gpu is not None:
        from bcus_zoo.workflows.hardware import pick_hardware

        if pick_hardware(training.device, training.precision).device != "cpu":
            recipe = entry.gpu
    if ancestor.name == TEACHER and recipe.teacher is not None:
        recipe = recipe.teacher
    # A subclass with a constructor of its own has said what it wants.
    return recipe if cls.__init__ is ancestor.__init__ else replace(recipe, arguments={})


def _parameters(cls: type) -> Mapping[str, inspect.Parameter]:
    return dict(list(inspect.signature(cls.__init__).parameters.items())[1:])  # type: ignore[misc]


def _accepts(cls: type, name: str) -> bool:
    parameters = _parameters(cls)
    takes_any = any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters.values())
    return name in parameters or (takes_any and name.isidentifier())


def _changed(recipe: Recipe, cls: type[ZooModel], arguments: Mapping[str, Any], schedule: Any) -> Recipe:
    for name in arguments:
        if not _accepts(cls, name) or name in ("classes", "teacher"):
            known = ", ".join(name for name in _parameters(cls) if name not in ("classes", "teacher"))
            raise InputError(f'{cls.name} has no setting "{name}". Its settings are {known}.')
        _check_kind(cls, name, arguments[name])
    return replace(recipe.with_arguments(**arguments), **schedule)


def _check_kind(cls: type, name: str, value: Any) -> None:
    """Text for a switch would count as true, and for a number would fail only once training starts."""
    wanted: dict[Any, str] = {bool: "true or false", int: "a number", float: "a number"}
    kind = getattr(_parameters(cls).get(name), "annotation", None)
    if isinstance(value, str) and kind in tuple(wanted):
        raise InputError(f'The setting {name} is "{value}". Make it {wanted[kind]}.')


def build(cls: type[ZooModel], recipe: Recipe, classes: tuple[str, ...], teacher: Any = None) -> Any:
    """A new model for data with these classes."""
    if teacher is not None:
        return cls(teacher, **recipe.arguments)
    learnt = tuple(name for name in classes if name in cls.supported_classes)
    return cls(**({"classes": learnt} if _accepts(cls, "classes") else {}), **recipe.arguments)
