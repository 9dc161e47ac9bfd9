import re
from html import unescape

from assay.agents import Run, step
from assay.compare.study import StudyPair, build_study
from assay.server.access import Role

KEYS = {role: f"secret-to-{role}" for role in Role}
SOURCE = "Unused items can be returned within 30 days."
WRONG = {"answer": "You have 90 days to return it.", "sources": [SOURCE]}
RIGHT = {"answer": SOURCE, "sources": [SOURCE]}
SCRIPT = '"></textarea><script>alert(1)</script><img src=x onerror=alert(2)>'


def words(response):
    """A page's text, without its tags."""
    return " ".join(unescape(re.sub("<[^>]*>", "", response.text)).split())


def listed(response):
    return [int(index) for index in re.findall(r"<span>#(\d+)</span>", response.text)]


def hidden(response):
    return {
        name: unescape(value) for name, value in re.findall(r'"hidden" name="(\w+)" value="([^"]*)"', response.text)
    }


def send(client, page, action, **fields):
    """Fill in a form of `page`, as a browser would."""
    return client.post(action, data=hidden(client.get(page)) | fields)


def sign_in(client, role):
    return send(client, "/console/sign-in", "/console/sign-in", key=KEYS[role])


def make_study(folder, *, prefix=""):
    return build_study(folder, [StudyPair(f"p{n}", f"{prefix}Ask {n}", f"Before {n}", f"After {n}") for n in range(50)])


def live_run(guard, said, **options):
    with Run(guard, sources=[SOURCE], **options):
        step(lambda: SOURCE, name="reader")()
        step(lambda: said, name="writer")()
