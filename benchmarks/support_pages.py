"""Writes the support tables in docs/support from the rules."""

from pathlib import Path

from npuviz.compiler.targets import get_target
from npuviz.compiler.targets.rules import RuleSet

FOLDER = Path(__file__).resolve().parents[1] / "docs" / "support"

_ROCKCHIP = "[Rockchip](../rockchip.md) says what was checked."
# File name: title, the target whose rules it shows, and what else a reader must know.
_PAGES = {
    "ethos-u55-u65": ("Ethos-U55 and Ethos-U65", "ethos-u55-128", "They hold for every size of both NPUs."),
    "ethos-u85": ("Ethos-U85", "ethos-u85-256", "They hold for every size."),
    "ethos-n78": (
        "Ethos-N78",
        "ethos-n78",
        "Limits that depend on the SRAM are shown for the default variant: 4 TOPS with 1 MiB.",
    ),
    "rk1808-rv1126": ("RK1808, RV1109 and RV1126", "rk1808", "No vendor's compiler was run to check them."),
    "rk3562": ("RK3562", "rk3562", _ROCKCHIP),
    "rk3566": ("RK3566 and RK3568", "rk3566", _ROCKCHIP),
    "rk3576": ("RK3576 and RV1126B", "rk3576", _ROCKCHIP),
    "rk3588": ("RK3588", "rk3588", _ROCKCHIP),
    "rv1106": ("RV1103 and RV1106", "rv1106", f"Most operators cannot run on the CPU here. {_ROCKCHIP}"),
}


def pages() -> dict[Path, str]:
    return {FOLDER / f"{name}.md": _page(*details) for name, details in _PAGES.items()}


def _page(title: str, name: str, remark: str) -> str:
    target = get_target(name)
    assert isinstance(target.rules, RuleSet)
    return (
        "<!-- Generated from the rules by `python -m benchmarks.support_pages`. Do not edit. -->\n\n"
        f"# Operator support: {title}\n\n"
        f"These rules follow {target.toolchain}. {remark}\n"
        "[Support and partitions](README.md) explains how to read them.\n\n"
        f"{target.rules.markdown()}"
    )


if __name__ == "__main__":
    for path, text in pages().items():
        path.write_text(text, encoding="utf-8", newline="\n")
