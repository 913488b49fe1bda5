"""What messages refer to, as commands and flags."""

from analysis.remedies import Argument, Override, Reference, Retake, Setting, Task, worded

COMMANDS = {
    Task.ABANDON_TAKE: "abandon --take",
    Task.ACCEPT: "verify --accept",
    Task.CREATE: "init",
    Task.LIVE: "gui",
    Task.NEW_SETUP: "new-setup",
    Task.TAKE_UP: "abandon --undo",
    Task.UDEV_RULES: "doctor --udev-rules | sudo tee /etc/udev/rules.d/72-intrinsic-station.rules"
    " && sudo udevadm control --reload",
}
"""Where the command is not the task's name."""
FLAGS = {"parameters": "set"}
"""Where the flag is not the argument's name."""


def command_of(task: Task) -> str:
    return COMMANDS.get(task, task.name.lower().replace("_", " "))


def wording(reference: Reference) -> str:
    match reference:
        case Task():
            return f"`station {command_of(reference)}`"
        case Argument(name, value):
            flag = f"--{FLAGS.get(name, name).replace('_', '-')}"
            return flag if value is None or value is True else f"{flag} {value}"
        case Retake(pass_, conditions) if pass_:
            some = f" --conditions {','.join(conditions)}" * bool(conditions)
            return f"sweep the {pass_} pass with --retake{some}"
        case Override():
            return 'To go ahead anyway, give --override "reason".'
        case Setting() | Retake():
            return str(reference)


def words(message: str) -> str:
    return worded(message, wording)
