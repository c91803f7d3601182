"""A rule set as Markdown tables."""

from collections.abc import Iterable, Sequence

from npuviz.compiler.targets.rules import Caveat, Fatal, Rule
from npuviz.compiler.targets.ruling import Level


def support_tables(operators: Sequence[str] | None, rules: Sequence[Rule], caveats: Sequence[Caveat]) -> str:
    sections = {
        "Operators": _operator_table(operators, rules),
        "Rules": _table(
            ("Applies to", "Rule", "Allowed", "Otherwise", "Fix"),
            ((_scope(rule.operators, operators), *_rule_cells(rule)) for rule in rules),
        ),
        "Warnings on operators that are accepted": _table(
            ("Applies to", "When", "Warning"),
            (
                (
                    _scope(caveat.operators, operators),
                    "sometimes" if caveat.applies else "always",
                    caveat.text,
                )
                for caveat in caveats
                if operators is None or not caveat.operators or set(caveat.operators) & set(operators)
            ),
        ),
    }
    return "\n\n".join(f"## {title}\n\n{body}" for title, body in sections.items() if body) + "\n"


def _is_general(applies_to: Sequence[str], operators: Sequence[str] | None) -> bool:
    """Naming the exceptions is shorter than naming the operators."""
    return not applies_to or (operators is not None and len(applies_to) > max(len(operators) / 2, 8))


def _operator_table(operators: Sequence[str] | None, rules: Sequence[Rule]) -> str:
    if operators is None:
        return "Every operator type is accepted."
    own = [rule for rule in rules if not _is_general(rule.operators, operators)]
    rows = (
        (
            operator,
            "; ".join(dict.fromkeys(rule.what for rule in own if operator in rule.operators)) or "none",
        )
        for operator in operators
    )
    table = _table(("Operator", "Its own rules, beside the general ones"), rows)
    return f"Any other operator runs on the CPU.\n\n{table}"


def _scope(applies_to: Sequence[str], operators: Sequence[str] | None) -> str:
    if not _is_general(applies_to, operators):
        return ", ".join(sorted(applies_to))
    exceptions = [name for name in operators or () if applies_to and name not in applies_to]
    return "All but " + ", ".join(exceptions) if exceptions else "All"


def _rule_cells(rule: Rule) -> tuple[str, ...]:
    outcome = "CPU (estimate only)" if rule.level is Level.ESTIMATE_ONLY else "CPU"
    return (
        rule.what,
        str(rule.allowed),
        "The compiler stops" if isinstance(rule, Fatal) else outcome,
        rule.hint,
    )


def _table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    def line(cells: Sequence[str]) -> str:
        return "| " + " | ".join(" ".join(cell.split()).replace("|", "\\|") for cell in cells) + " |"

    body = list(map(line, rows))
    return "\n".join([line(header), "|" + "---|" * len(header), *body]) if body else ""
