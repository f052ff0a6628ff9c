"""A builder's own models: a run of checkpoints, and one map among several."""

import argparse
import shutil
from collections import namedtuple
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import torch
import transformers
from click.testing import CliRunner
from safetensors.torch import save_file, save_model

from howfar.analysis.io.messages import UserError
from howfar.analysis.models import predictions
from howfar.analysis.models.adapters.outputs import chosen
from howfar.analysis.models.catalogue import Model
from howfar.analysis.models.overrides import with_options
from howfar.analysis.models.runner import predict
from howfar.analysis.models.standalone.errors import LoadError
from howfar.analysis.models.standalone.weights import load_weights
from howfar.analysis.study import Study
from howfar.app.cli import main
from howfar.experiments.tiny_models import save_checkpoint
from support import howfar, refused

pytestmark = pytest.mark.slow

NETS = """
import torch

class Net(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.gain = torch.nn.Parameter(torch.zeros(1))

    def forward(self, pixels):
        floor = (8 - torch.arange(pixels.shape[2])[:, None] / 40 + pixels[:, 0]) * self.gain
        return {("depth", 0): floor[:, ::7, ::3], ("depth", 1): 2 * floor}

def function(picture):
    return None
"""


@pytest.fixture
def net(study):
    (study / "nets.py").write_text(NETS)
    return f"{study}/nets.py:Net"


def save(path, gain):
    path.parent.mkdir(parents=True, exist_ok=True)
    torch.save({"gain": torch.tensor([float(gain)])}, path)
    return path


def saved(study):
    return {each.model: each for each in map(predictions.load, predictions.saved_folders(Study.open(study).control))}


@pytest.mark.parametrize("form", ["expanded", "repeated", "folder", "pattern", "models.toml"])
def test_each_checkpoint_is_a_model_and_a_nonsensical_one_stops_no_other(study, net, form):
    files = [save(study / f"run/epoch{epoch}.pt", 100 * epoch) for epoch in (10, 0, 2)]
    (study / "models.toml").write_text('[mine]\nsource = "nets.py:Net"\nweights = "run/*.pt"\noutput = ["depth", 0]')
    own = [net, "--name=mine", "--output", "depth,0"]
    words = {
        "expanded": [*own, "--weights", *files],
        "repeated": [*own, *(f"--weights={file}" for file in files)],
        "folder": [*own, "--weights", study / "run"],
        "pattern": [*own, "--weights", study / "run/*.pt"],
        "models.toml": ["mine"],
    }[form]
    options = ["--kind", "metric", "--depth-scale", 1000, "--covers", "frame"]
    result = CliRunner().invoke(main, list(map(str, ["predict", study, *words, *options])))
    assert result.exit_code == 1 and "mine/epoch0 failed: mine/epoch0 has no finite value" in result.output
    assert "[2/3] mine/epoch2," in result.output
    early, late = (saved(study)[f"mine/epoch{epoch}"] for epoch in (2, 10))
    assert [(each.family, each.provenance["step"]) for each in (early, late)] == [("mine", 2), ("mine", 10)]
    assert late.values["value"].to_numpy() == pytest.approx(5 * early.values["value"].to_numpy())
    assert late.values["value"].between(2, 9).all()
    assert str(study) not in str(late.provenance)


def test_a_second_run_under_one_name_replaces_the_whole_of_the_first(study, net):
    options = ["--output", "depth,1", "--kind", "depth"]
    for folder, name, epochs in (("a", "mine", (1, 2, 3)), ("b", "other", (1, 2)), ("c", "mine", (2, 4))):
        files = [save(study / folder / f"epoch{epoch}.pt", epoch) for epoch in epochs]
        said = howfar("predict", study, net, "--name", name, "--family", "nets", *options, "--weights", *files)
    assert set(saved(study)) == {"mine/epoch2", "mine/epoch4", "other/epoch1", "other/epoch2"}
    assert "were removed: mine/epoch1, mine/epoch3." in said


@pytest.mark.parametrize(
    "expected",
    [
        {"r50_e2.pt": ("r50_e2", 2), "r50_e10.pt": ("r50_e10", 10)},
        {"loss0.25-e7.ckpt": ("loss0.25-e7", 7), "loss0.31-e3.ckpt": ("loss0.31-e3", 3)},
        {"best.pt": ("best", None), "e5.pt": ("e5", 5), "e10.pt": ("e10", 10)},
        {"step_500/model.pt": ("step_500/model", 500), "step_1000/model.pt": ("step_1000/model", 1000)},
        {"a/e5.pt": ("a/e5", None), "b/e5.pt": ("b/e5", None)},
        {"e5.pt": ("e5.pt", None), "e5.pth": ("e5.pth", None)},
        {"e5.pt": ("e5", 5)},
        {"last.pt": ("last", None)},
    ],
)
def test_names_and_steps(tmp_path, expected):
    files = [str(save(tmp_path / name, 1)) for name in expected]
    models = with_options([Model(name="m", source="a.py:b")], {"weights": [*reversed(files), str(tmp_path)]})
    assert [(each.name, each.step) for each in models] == [(f"m/{label}", step) for label, step in expected.values()]
    assert [each.weights for each in models] == [[file] for file in files]


def network():
    return torch.nn.Sequential(torch.nn.Conv2d(3, 2, 1), torch.nn.BatchNorm2d(2))


def prefixed(prefix, state):
    return {prefix + name: tensor for name, tensor in state.items()}


@pytest.mark.parametrize(
    "wrap",
    [
        lambda state: state,
        lambda state: {"state_dict": prefixed("model.", state), "options": argparse.Namespace(lr=1)},
        lambda state: {"model": prefixed("module._orig_mod.", state), "best": np.float64(1), "steps": np.arange(2)},
        lambda state: {"model": "resnet", "model_state_dict": state, "loss": torch.ones(1)},
        lambda state: state | {"height": 192},
        lambda state: {"model": state, "rng": np.random.RandomState(0).get_state(), "args": {"data": Path("kitti")}},
        lambda state: prefixed("module.", state) | {"n_averaged": torch.ones(1)},
        lambda state: {"state_dict": prefixed("net.", state) | {"criterion.window": torch.ones(3)}},
        lambda state: {name.replace(".", "._orig_mod.", 1): tensor for name, tensor in state.items()},
    ],
)
def test_the_usual_wrappings_load(tmp_path, wrap):
    trained, fresh = network(), network()
    torch.save(wrap(trained.state_dict()), tmp_path / "w.pt")
    load_weights(fresh, tmp_path / "w.pt")
    torch.testing.assert_close(fresh.state_dict(), trained.state_dict())


def test_safetensors_load_though_they_keep_a_shared_weight_once(tmp_path):
    trained, fresh = (torch.nn.Sequential(*[torch.nn.Linear(2, 2)] * 2) for _ in range(2))
    save_model(trained, tmp_path / "w.safetensors")
    load_weights(fresh, tmp_path / "w.safetensors")
    torch.testing.assert_close(fresh.state_dict(), trained.state_dict())


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (
            lambda state: {name: state[name] for name in list(state)[1:]},
            "lacks 1 of the network's weights, such as 0.w",
        ),
        (lambda state: state | {"2.bias": torch.ones(1)}, "no place for, such as 2.bias"),
        (lambda state: state | {"0.bias": torch.ones(5)}, "size mismatch for 0.bias"),
        (lambda state: prefixed("student.", state) | prefixed("teacher.", state), "twice, under student. and teacher."),
        (lambda state: {"elsewhere": state}, "holds no weights"),
        (lambda state: network(), "holds a pickled torch.nn.modules"),
    ],
)
def test_weights_that_do_not_fit_are_refused(tmp_path, spoil, message):
    torch.save(spoil(network().state_dict()), tmp_path / "w.pt")
    with pytest.raises(LoadError, match=message):
        load_weights(network(), tmp_path / "w.pt")


def test_what_cannot_take_weights_is_refused_and_pickled_code_never_runs(study, net, tmp_path):
    class Toucher:
        def __reduce__(self):
            return Path.touch, (tmp_path / "ran",)

    torch.save({"gain": torch.ones(1), "extra": Toucher()}, tmp_path / "code.pt")
    good = save(tmp_path / "good.pt", 1)
    (tmp_path / "cut.pt").write_bytes(good.read_bytes()[:200])
    (tmp_path / "net.onnx").touch()
    for message, words in {
        "could run code": [net, "--weights", tmp_path / "code.pt"],
        "is cut short": [net, "--weights", tmp_path / "cut.pt"],
        "no checkpoint at": [net, "--weights", good, tmp_path / "none*.pt"],
        "needs a torch module": [net.replace(":Net", ":function"), "--weights", good],
        "holds its own weights": [tmp_path / "net.onnx", "--weights", good],
        "describe one model": [net, "small", "--weights", good],
        "It has depth,0 (1, 35, 134), depth,1 (1, 240, 400).": [net, "--weights", good],
    }.items():
        assert message in refused(study, "predict", study, "--kind=depth", *words)
    assert not (tmp_path / "ran").exists()
    with pytest.raises(UserError, match="`weights` cannot apply"):
        predict(study, network(), name="m", kind="depth", weights=str(good))


def test_a_transformers_model_takes_checkpoints_as_its_trainer_saves_them(study, tmp_path):
    base = save_checkpoint("depth_anything", tmp_path / "base")
    tuned = transformers.AutoModelForDepthEstimation.from_pretrained(base)
    tuned.head.conv3.bias.data += 0.1
    tuned.save_pretrained(tmp_path / "run/checkpoint-500")
    shutil.copy(base / "preprocessor_config.json", tmp_path / "run/checkpoint-500")
    save_file(prefixed("module.", tuned.state_dict()), tmp_path / "state.safetensors")
    howfar("predict", study, base, tmp_path / "run/checkpoint-500")
    howfar("predict", study, base, "--weights", tmp_path / "run")
    howfar("predict", study, base, "--name=lone", "--weights", tmp_path / "state.safetensors")
    found = saved(study)
    assert found["base/checkpoint-500"].provenance["step"] == 500
    assert found["base/checkpoint-500"].values.equals(found["checkpoint-500"].values)
    assert found["lone"].values.equals(found["checkpoint-500"].values)
    assert not found["lone"].values.equals(found["base"].values)
    state, bias = tuned.state_dict(), "head.conv3.bias"
    for spoilt in (
        state | {bias: torch.ones(5)},
        state | {f"{bias}2": torch.ones(1)},
        {"head.conv1.bias": state["head.conv1.bias"]},
    ):
        torch.save(spoilt, tmp_path / "spoilt.pt")
        said = refused(study, "predict", study, base, "--weights", tmp_path / "spoilt.pt")
        assert "has no weights for" in said if len(spoilt) == 1 else f"no place for, such as {bias}" in said


WRONG, RIGHT = torch.zeros(2, 2), torch.ones(2, 2)


@pytest.mark.parametrize(
    ("output", "keys"),
    [
        ({"confidence": WRONG, "depth": RIGHT}, ["depth"]),
        ({("disp", 1): WRONG, ("disp", 0): RIGHT}, [("disp", 0), "disp,0", '("disp", 0)']),
        ({"disp": [RIGHT, WRONG]}, ["disp,0"]),
        ((WRONG, RIGHT), [1, "1", "-1"]),
        ([RIGHT, WRONG], [0]),
        (namedtuple("Pair", "confidence depth")(WRONG, RIGHT), ["depth", 1]),
        (SimpleNamespace(confidence=WRONG, depth=RIGHT), ["depth"]),
    ],
)
def test_an_output_is_chosen_and_never_guessed(output, keys):
    assert all(chosen(output, key) is RIGHT for key in keys)
    for key in (None, "normals", 7):
        with pytest.raises(UserError, match=r"--output\. It has \S+ \(2, 2\), \S+ \(2, 2\)"):
            chosen(output, key)


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_an_onnx_output_is_chosen_by_name_and_cached_apart(study, tmp_path):
    exec(NETS, names := {})
    (model := names["Net"]()).gain.data.fill_(1)
    model.register_forward_hook(lambda _, __, maps: tuple(maps.values()))
    path, pixels = tmp_path / "net.onnx", torch.rand(1, 3, 240, 400)
    torch.onnx.export(model, (pixels,), path, dynamo=False, output_names=["coarse", "fine"])
    command = ("predict", study, path, "--kind=depth", "--normalise=none", "--covers=frame")
    howfar(*command, "--name=first")
    assert "(0 images from" in howfar(*command, "--name=fine", "--output=fine")
    first, fine = (saved(study)[name].values["value"].to_numpy() for name in ("first", "fine"))
    assert fine == pytest.approx(2 * first, rel=0.05)
    assert "It has coarse, fine." in refused(study, *command, "--output=depth")
