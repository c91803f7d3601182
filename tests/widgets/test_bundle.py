"""The bundler joins the modules that it understands, and refuses all others."""

import pytest

from npuviz.widgets import bundle

ENTRY = 'import { one } from "./other.js";\nexport default await one();\n'
OTHER = "export async function one() {\n  return await 1;\n}\n"


def bundled(folder, entry=ENTRY, other=OTHER):
    (folder / "entry.js").write_text(entry)
    (folder / "other.js").write_text(other)
    return bundle.script("entry.js", folder.resolve())


def test_an_import_becomes_a_look_up(tmp_path):
    script = bundled(tmp_path)
    assert 'const { one } = modules["other.js"];' in script
    assert (script.count("import"), script.count("export")) == (0, 1)


@pytest.mark.parametrize(
    "line",
    [
        'import thing from "./thing.js";',
        'import * as thing from "./thing.js";',
        'import { thing } from "a-package";',
        "import { thing } from './thing.js';",
        'import "./thing.js";',
        'const thing = import("./thing.js");',
        "const address = import.meta.url;",
        "export let count = 0;",
        "export class Thing {}",
        "export function* things() {}",
        "export const { a, b } = {};",
        "export { one as two };",
        "export default 1;",
        "const thing = await one();",
        'const end = "</script>";',
    ],
)
def test_other_syntax_is_refused_with_its_line(tmp_path, line):
    with pytest.raises(SyntaxError, match=r"line 4 of other\.js"):
        bundled(tmp_path, other=f"{OTHER}{line}\n")


@pytest.mark.parametrize("name", ["two", "one as two"])
def test_a_name_that_is_not_exported_is_refused(tmp_path, name):
    with pytest.raises(SyntaxError, match="does not export"):
        bundled(tmp_path, entry=f'import {{ {name} }} from "./other.js";\n')


def test_a_cycle_is_refused(tmp_path):
    with pytest.raises(SyntaxError, match=r"entry\.js > other\.js > entry\.js"):
        bundled(tmp_path, other=f'import {{ main }} from "./entry.js";\n{OTHER}')
