"""Stands in for an explorer's front end."""


def ask(explorer, request, buffers=(), **arguments):
    replies = []
    explorer.send = lambda content, attached=None: replies.append(content | {"buffers": attached})
    explorer._reply({"id": 1, "name": request, "args": arguments}, buffers)
    [reply] = replies
    return reply


def answer(explorer, request, buffers=(), **arguments):
    reply = ask(explorer, request, buffers, **arguments)
    assert "error" not in reply, reply["error"]
    return reply["answer"] | {"buffers": reply["buffers"]}


def choose_option(explorer, name, value):
    [option] = [each for each in explorer._shown_support["target"]["options"] if each["name"] == name]
    answer(explorer, "set_option", name=name, choice=option["choices"].index(value))


def upload(explorer, *paths):
    for path in paths:
        answer(explorer, "upload", [path.read_bytes()], name=path.name, size=path.stat().st_size, offset=0)
    return answer(explorer, "open_uploaded", names=[path.name for path in paths])
