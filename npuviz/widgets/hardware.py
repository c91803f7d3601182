"""The options that the user has set on one target, and how they follow to the next."""

import contextlib

from npuviz.compiler.targets import Target, get_target, option_choices
from npuviz.errors import NpuvizError, choose, numbered
from npuviz.results import Model


class ChosenOptions:
    """An option that a target does not have is kept for one that does. A board is as it was built."""

    def __init__(self) -> None:
        self._chosen: dict[str, object] = {}
        self._made: Target | None = None

    def with_choice(self, target: Target, name: str, choice: int) -> Target:
        choices = option_choices(target)
        name = choose("option", name, choices)
        value = numbered("choice", choice, choices[name])
        chosen = self._chosen_for(target)
        self._made = get_target(target, **{name: value})
        self._chosen = chosen if target.board else chosen | {name: value}
        return self._made

    def moved(self, target: Target, name: str) -> tuple[Target, str | None]:
        """The target `name` with the options that it can take, and a sentence on those that it cannot."""
        chosen, plain = self._chosen_for(target), get_target(name)
        self._made, self._chosen = plain if plain.board else _with_options(plain, chosen), chosen
        parameters = self._made.parameters
        changed = [
            f"{option.replace('_', ' ')} {parameters[option]} in place of {value}"
            for option, value in chosen.items()
            if parameters.get(option, value) != value
        ]
        return self._made, f"{self._made.name} has {' and '.join(changed)}." if changed else None

    def for_model(self, target: Target, model: Model) -> Target | None:
        """The target to open a model on. None for a file that is compiled for another NPU, which it names."""
        if model.compiled_for not in (None, target.npu):
            return None
        # Making it again drops the notes on what was assumed of the last compiled file.
        return get_target(target.name, **target.parameters) if target.name == target.npu else target

    def _chosen_for(self, target: Target) -> dict[str, object]:
        """A target that came from Python or from advice says itself what was chosen."""
        if repr(target) == repr(self._made):
            return self._chosen
        if target.board:
            return {}
        try:
            defaults = get_target(target.name).parameters
        except NpuvizError:
            return {}
        return {name: value for name, value in target.parameters.items() if defaults.get(name) != value}


def _with_options(target: Target, chosen: dict[str, object]) -> Target:
    # An option with no list of choices, such as the user's own .ini, may be what makes the others valid.
    if chosen.keys() - target.choices.keys():
        with contextlib.suppress(NpuvizError):
            return get_target(target.name, **chosen)
    for name in target.parameters:
        if name in chosen and chosen[name] in target.choices.get(name, ()):
            target = get_target(target, **{name: chosen[name]})
    return target
