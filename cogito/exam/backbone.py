"""Arms on a pretrained backbone all share the candidate's, in place of a parameter budget."""

from cogito.specs import hub
from cogito.specs.base import InputError
from cogito.specs.design import Design
from cogito.specs.gate import Gate


def sharing_backbone(design: Design, gate: Gate) -> tuple[Design, Gate]:
    """Its files are fetched now, and pinned, so that no fingerprint outlives a change in them."""
    if not design.backbone:
        for arm, control in gate.controls.items():
            if control.backbone:
                raise InputError(
                    f"the control {arm} of {gate.name} is pretrained, and {design.name} is not. "
                    "Name the backbone in the candidate, and the controls will share it."
                )
        return design, gate
    for arm, control in gate.controls.items():
        if not control.takes_backbone:
            raise InputError(
                f"{design.name} is pretrained, and the control {arm} of {gate.name} cannot share "
                "its backbone. Use a gate whose controls are reasoners, such as ledger-short."
            )
    shared = {key: design.options[key] for key in ("backbone", "rank")}
    shared["revision"] = hub.pin(design.backbone, design.options["revision"])

    def on_it(arm: Design) -> Design:
        return arm.model_copy(update={"options": arm.options | shared})

    controls = {arm: on_it(control) for arm, control in gate.controls.items()}
    return on_it(design), gate.model_copy(update={"controls": controls})
