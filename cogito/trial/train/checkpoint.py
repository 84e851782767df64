"""All that a trial needs to go on from the middle, and end as if it had never stopped."""

import json

import numpy as np
import safetensors.torch
import torch
from torch import Tensor

from cogito.specs.base import Spec
from cogito.specs.results import Try
from cogito.trial.build import load_weights, pack
from cogito.trial.train.schedule import Schedule, ScheduleState
from cogito.trial.train.step import Learner

# A checkpoint is due after this long, or longer if that keeps its traffic to this rate.
LEAST_SECONDS, BYTES_A_SECOND = 10.0, 2**21
# Weights and two moments, in float32.
BYTES_PER_PARAMETER = 12


class TrainState(Spec):
    tries: tuple[Try, ...]
    seconds: float  # of the trial


def interval(parameters: int) -> float:
    return max(LEAST_SECONDS, parameters * BYTES_PER_PARAMETER / BYTES_A_SECOND)


def _tensor(data: bytes) -> Tensor:
    return torch.from_numpy(np.frombuffer(data, np.uint8).copy())


def _bytes(tensor: Tensor) -> bytes:
    return tensor.numpy().tobytes()


def save(state: TrainState, saved: list[bytes]) -> bytes:
    """`saved` has the weights of each try that has ended, and the state of each that has not."""
    tensors = {f"try.{n}": _tensor(data) for n, data in enumerate(saved)}
    return pack(tensors | {"state": _tensor(state.model_dump_json().encode())})


def load(data: bytes) -> tuple[TrainState, list[bytes]]:
    tensors = safetensors.torch.load(data)
    state = TrainState.model_validate_json(_bytes(tensors["state"]))
    return state, [_bytes(tensors[f"try.{n}"]) for n in range(len(state.tries))]


def pause(learner: Learner, schedule: Schedule) -> bytes:
    noise = json.dumps(learner.random.get_state(legacy=False), default=np.ndarray.tolist)
    tensors = {f"student.{name}": x for name, x in learner.student.state_dict().items()}
    tensors |= {f"optimiser.{n}": x for n, x in enumerate(learner.optimiser.state)}
    tensors["schedule"] = _tensor(schedule.state.model_dump_json().encode())
    tensors |= {"noise": _tensor(noise.encode()), "dropout": torch.get_rng_state()}
    if learner.context.device.type == "cuda":
        tensors["dropout.cuda"] = torch.cuda.get_rng_state(learner.context.device)
    return pack(tensors)


def resume(paused: bytes, learner: Learner, schedule: Schedule) -> None:
    student, tensors = learner.student, safetensors.torch.load(paused)
    own = {k.removeprefix("student."): x for k, x in tensors.items() if k.startswith("student.")}
    load_weights(student, own)
    for number, moment in enumerate(learner.optimiser.state):
        moment.detach().copy_(tensors[f"optimiser.{number}"])
    schedule.resume(ScheduleState.model_validate_json(_bytes(tensors["schedule"])))
    learner.random.set_state(json.loads(_bytes(tensors["noise"])))
    torch.set_rng_state(tensors["dropout"])
    if learner.context.device.type == "cuda" and "dropout.cuda" in tensors:
        torch.cuda.set_rng_state(tensors["dropout.cuda"], learner.context.device)
