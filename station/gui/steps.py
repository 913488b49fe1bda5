"""A scene's next step, as one button."""

from station.api import SceneStatus
from station.gui import actions
from station.gui.painting import offer_painting
from station.gui.workspace import Workspace


def next_step_words(status: SceneStatus) -> str:
    """Short enough for a button."""
    step = status.next_step
    if step.action == "retake":
        return f"Retake the {step.pass_} pass"
    if step.action == "check" and status.verdict == "failed":
        return "Read the findings"
    if step.action == "none":
        return "Put back in the campaign"
    if awaits_color(status):
        if status.setup_changed and not status.painted:
            return "Go on in the new setup"
        return "Reposition for the color pass" if status.painted else "Check before painting"
    return step.text


def take_next_step(workspace: Workspace, name: str) -> None:
    status = workspace.scenes[name]
    step = status.next_step
    match step.action:
        case "sweep" if awaits_color(status):
            workspace.go("reposition", name) if status.painted else offer_painting(workspace, name)
        case "sweep" | "retake" if step.pass_:
            workspace.go_sweep(name, step.pass_, start=step.action == "sweep" and is_unfinished(status))
        case "check" if status.verdict == "failed":
            show_findings(workspace, name)
        case "check":
            actions.check(workspace, name)
        case "backup":
            actions.back_up(workspace)
        case "truth":
            actions.build_truth(workspace, name)
        case "export":
            actions.export(workspace, name)
        case "none":
            actions.abandon(workspace, name)


def awaits_color(status: SceneStatus) -> bool:
    if status.needs_no_gray:
        return False
    return status.next_step.pass_ == "color" and status.passes["color"].state == "none"


def is_unfinished(status: SceneStatus) -> bool:
    step = status.next_step
    return (
        step.action == "sweep" and step.pass_ is not None and status.passes[step.pass_].state == "unfinished"
    )


def show_findings(workspace: Workspace, name: str) -> None:
    """Those of the pass that failed, or else of the latest."""
    status = workspace.scenes[name]
    shot = [pass_ for pass_, state in status.passes.items() if state.state != "none"]
    workspace.go_sweep(name, status.failed_pass or (shot[-1] if shot else "gray"))
