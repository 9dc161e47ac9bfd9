import json
import re
import sys
from datetime import UTC, datetime
from pathlib import Path
from types import SimpleNamespace

import pytest

from assay.cli.main import main
from assay.ledger import Ledger
from tests.ledger.support import cut, forge, record, sql

ROWS = [
    {"id": "right", "answer": "It is 4.", "reference": "4", "tags": {"order": 17}},
    {"id": "wrong", "answer": "It is 5, Alice.", "reference": "4", "tags": {"order": 17}},
    {"id": "open", "answer": "Who knows?"},
]


@pytest.fixture
def assay(location, monkeypatch, capsys):
    monkeypatch.setenv("ASSAY_LEDGER", location)

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["assay", *arguments])
        with pytest.raises(SystemExit) as stop:
            main()
        out, err = capsys.readouterr()
        return SimpleNamespace(status=stop.value.code, out=out, err=err)

    return run


@pytest.fixture
def checked(assay):
    Path("rows.jsonl").write_text("".join(json.dumps(row) + "\n" for row in ROWS))
    printed = assay("check", "rows.jsonl", "--only", "reference", "--format", "json")
    assert [verdict["receipt"] for verdict in json.loads(printed.out)] == [0, 1, 2]


@pytest.mark.usefixtures("checked")
def test_show_filters(assay):
    def shown(*arguments):
        rows = assay("ledger", "show", "--format", "jsonl", *arguments).out.splitlines()
        return [json.loads(row)["data"]["case"]["id"] for row in rows]

    day = json.loads(assay("ledger", "show", "--format", "json").out)[-1]["time"][:10]
    assert shown() == shown("--until", day) == shown("--since", "2020-01-01T09:30+01:00") == ["right", "wrong", "open"]
    assert shown("--decision", "refused") == shown("--id", "wrong") == shown("1") == ["wrong"]
    assert shown("--tag", "order=17") == shown("--check", "reference") == ["right", "wrong"]
    assert shown("--kind", "verdict", "--last", "1") == ["open"]
    assert shown("--since", datetime.now(UTC).isoformat()) == shown("--tag", "order=17", "--tag", "other") == []


def test_show_never_lets_text_act_on_a_terminal(assay, ledger):
    text = "[red]\x1b[2J\x9b\u202e\ud800"
    ledger.record([record(text, id=text, tags=[text], sources=[text], **{text[:-1]: text})])
    ledger.redact(ledger.record([record()])[0], why=text)
    for arguments in ([], ["0", "1", "2"]):
        out = assay("ledger", "show", *arguments).out
        assert r"[red]\x1b[2J\x9b\u202e\ud800" in out
        assert "erased by entry 2" in out
        assert not set(out) & set("\x1b\x9b\u202e")


@pytest.mark.usefixtures("checked")
@pytest.mark.parametrize("which", [["1"], ["--tag", "order=17"]])
def test_a_receipt_is_verified_with_no_ledger(assay, which):
    key = assay("ledger", "key").out.strip()
    assay("ledger", "key", "--out", "key.json")
    assert assay("ledger", "receipt", *which, "--out", "receipt.json").status == 0
    verify = ("ledger", "verify", "--ledger", "absent.db", "--receipt", "receipt.json", "--key")
    for given in (key, "key.json"):
        result = assay(*verify, given)
        assert (result.status, "It is 5, Alice." in result.out) == (0, True)

    Path("receipt.json").write_bytes(Path("receipt.json").read_bytes().replace(b"It is 5", b"It is 4"))
    result = assay(*verify, key, "--format", "json")
    assert (result.status, json.loads(result.out)["entries"]) == (1, [])


@pytest.mark.usefixtures("checked")
def test_verify_against_a_kept_checkpoint(assay, location, tmp_path):
    assay("ledger", "checkpoint", "--out", "kept.json")
    Path("kept.txt").write_bytes(assay("ledger", "checkpoint").out.strip().replace("\n", "\r\n").encode())
    for kept in ("kept.json", "kept.txt"):
        assert assay("ledger", "verify", "--checkpoint", kept).out.startswith("OK: 3 entries.")

    cut(location, 2)
    next(tmp_path.rglob("*.checkpoint")).unlink()
    assert "Not signed yet" in assay("ledger", "verify").out
    result = assay("ledger", "verify", "--checkpoint", "kept.txt", "--format", "json")
    assert (result.status, json.loads(result.out)["first_bad_entry"]) == (1, 2)


@pytest.mark.usefixtures("checked")
@pytest.mark.parametrize(("encoding", "ending"), [("utf-16", "\r\n"), ("utf-8-sig", " \r")])
def test_a_key_and_a_checkpoint_are_read_as_powershell_or_a_mail_saves_them(assay, tmp_path, encoding, ending):
    for name in ("key", "checkpoint"):
        (tmp_path / name).write_bytes(assay("ledger", name).out.replace("\n", ending).encode(encoding))
    assert assay("ledger", "verify", "--key", "key", "--checkpoint", "checkpoint").out.startswith("OK: 3 entries")


@pytest.mark.usefixtures("checked")
def test_replay_passes_until_a_verdict_is_forged(assay, location):
    result = assay("ledger", "replay")
    assert (result.status, result.out, result.err) == (0, "", "Replayed 3 entries: 3 same.\n")
    forge(location, 1, b'"decision": "refused"', b'"decision": "admitted"')
    result = assay("ledger", "replay", "1")
    assert result.status == 1
    assert "entry 1: tampered" in result.out
    assert "decision: admitted -> refused" in result.out


@pytest.mark.usefixtures("checked")
def test_a_whole_replay_misses_no_removed_entry(assay, location):
    sql(location, "DELETE FROM assay_entries WHERE entry = 1")
    result = assay("ledger", "replay")
    assert (result.status, "entry 1: it was removed" in result.err) == (1, True)


@pytest.mark.usefixtures("checked")
def test_redact(assay):
    result = assay("ledger", "redact", "1", "--why", "Request 12", "--format", "json")
    assert json.loads(result.out) == {"erased": [1], "redaction": 3, "same_text": [], "files": {}}
    assert "already erased, by entry 3" in assay("ledger", "redact", "1", "--why", "Again").out
    shown = assay("ledger", "show", "--format", "json").out
    assert ("Alice" in shown, "Request 12" in shown) == (False, True)
    assert [assay("ledger", command).status for command in ("verify", "replay")] == [0, 0]


def test_erasure_by_text_or_tag_shows_what_it_takes_first(assay, location):
    with Ledger(location) as ledger:
        card = "My card is 4111 1111 1111 1111."
        first, later, other = ledger.record(
            [
                record("Noted.", question=card, tags=["chat=1"]),
                record("Done.", history=[{"role": "user", "content": card}], tags=["chat=1"]),
                record("Fine.", tags=["chat=10"]),
            ]
        )
        for way in (["--text", "4111111111111111"], ["--tag", "chat=1"]):
            asked = assay("ledger", "redact", *way, "--why", "Request")
            assert (asked.status, re.findall(r"(?m)^#(\d+)", asked.err)) == (2, [str(first), str(later)])
        assert assay("ledger", "redact", "--text", "4111", "--why", "Card 4111", "--yes").status == 2
        assert ledger.verify().erased == 0
        assert f"still in 1 entry: {later}" in assay("ledger", "redact", str(first), "--why", "Request").out
        done = assay("ledger", "redact", "--tag", "chat=1", "--why", "Request", "--yes", "--format", "json")
        assert json.loads(done.out)["erased"] == [later]
        assert ledger.entry(other).data


@pytest.mark.usefixtures("checked")
def test_rotate_key(assay):
    old = assay("ledger", "key").out.strip()
    new = json.loads(assay("ledger", "rotate-key", "--format", "json").out)["key"]
    assert old != new == assay("ledger", "key").out.strip()
    assert [assay("ledger", "verify", "--key", key).status for key in (old, new)] == [0, 0]
    assert "Give every auditor" in assay("ledger", "rotate-key", "--no-vouch").out
    assert assay("ledger", "verify", "--key", new).status == 1


@pytest.mark.parametrize("command", ["show", "verify", "replay", "key", "checkpoint", "receipt 0", "redact 0 --why x"])
def test_a_missing_ledger_is_not_made(assay, tmp_path, command):
    result = assay("ledger", *command.split())
    assert (result.status, "there is no ledger" in result.err) == (2, True)
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("show 8", "no entry 8"),
        ("show 0 --tag a", "not both"),
        ("show --since yesterday", "is not a time"),
        ("show --until 9999-12-31T23:59-05:00", "is not a time"),
        ("receipt", "either an entry's number or --tag"),
        ("receipt 0 --tag a", "either an entry's number or --tag"),
        ("verify --receipt r.json", "goes with --key"),
        ("verify --checkpoint absent.txt", "cannot be read"),
        ("verify --key nonsense", "not a verifier key"),
    ],
)
@pytest.mark.usefixtures("filled")
def test_bad_input_is_named(assay, command, message):
    result = assay("ledger", *command.split())
    assert (result.status, message in result.err) == (2, True)


def test_out_never_overwrites_the_key(assay, filled, tmp_path):
    [key_file] = tmp_path.rglob("*.key")
    before = key_file.read_bytes()
    assert assay("ledger", "key", "--out", str(key_file)).status == 2
    assert key_file.read_bytes() == before


def test_check_never_writes_its_verdicts_over_a_ledger_or_its_key(assay, tmp_path):
    rows, other = tmp_path / "rows.jsonl", tmp_path / "other.db"
    rows.write_text('{"answer": "4", "reference": 4}')
    assert assay("check", str(rows), "--ledger", str(other)).status == 0
    for end in ("", ".key", "-wal"):
        assert assay("check", str(rows), "--no-ledger", "--out", f"{other}{end}").status == 2
    assert assay("ledger", "verify", "--ledger", str(other)).status == 0


def test_verdicts_are_still_given_when_the_ledger_cannot_be_written(assay, filled, location):
    sql(location, "DROP TABLE assay_terms")
    Path("rows.jsonl").write_text(json.dumps(ROWS[0]))
    result = assay("check", "rows.jsonl", "--only", "reference", "--format", "jsonl")
    verdict = json.loads(result.out)
    assert (result.status, verdict["decision"], verdict["receipt"]) == (2, "admitted", None)
    assert "not recorded" in result.err
