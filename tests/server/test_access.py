"""Keys, Host, Origin and the cap on a body."""

from http.client import HTTPConnection

import openai
import pytest

from assay.core.errors import InputError
from assay.server.access import Keys, Role
from assay.server.security import is_loopback
from tests.server.scripted import PATIENCE, Whole

KEYS = {Role.CALL: "callers", Role.RATE: "raters", Role.READ: "readers"}
CASE = {"answer": "Hello."}


def bearer(key):
    return {"authorization": f"Bearer {key}"}


def test_each_key_opens_its_own_routes_alone(start):
    http = start(keys=KEYS).http
    routes = [("POST", "/v1/check", Role.CALL), ("GET", "/v1/models", Role.CALL)]
    routes += [("GET", path, Role.READ) for path in ("/v1/receipts/0", "/v1/checkpoint", "/metrics")]
    for method, path, role in routes:
        statuses = {
            held: http.request(method, path, json=CASE, headers=bearer(KEYS[held])).status_code for held in Role
        }
        assert statuses == {held: 200 if held is role else 403 for held in Role}
        for headers in ({}, bearer("caller"), {"authorization": KEYS[role]}):
            assert http.request(method, path, json=CASE, headers=headers).status_code == 401
    assert [http.post(path, json={}).status_code for path in ("/v1/chat/completions", "/v1/responses")] == [401, 401]
    assert http.get("/health").status_code == 200


def test_a_role_without_a_key_is_closed_once_any_key_is_set():
    keys = Keys.from_environment({"ASSAY_CALL_KEY": "callers\n", "ASSAY_READ_KEY": " "})
    assert [set(keys.holder_of(key)) for key in ("callers", "", " ", "é\ud800")] == [{Role.CALL}, set(), set(), set()]
    assert set(Keys.from_environment({}).holder_of("")) == set(Role)
    with pytest.raises(InputError, match="must differ"):
        Keys({Role.RATE: "same", Role.READ: "same"})


@pytest.mark.parametrize(
    ("keys", "upstream_key", "arrives"),
    [(None, None, "Bearer callers"), (None, "up", "Bearer up"), (KEYS, None, None), (KEYS, "up", "Bearer up")],
)
def test_which_key_goes_upstream(start, upstream, keys, upstream_key, arrives):
    extra = {"api-key": "callers", "cookie": "session=1", "x-team": "blue"} | ({"x-own": "readers"} if keys else {})
    start(keys=keys, upstream_key=upstream_key).chat(extra_headers=extra)
    [headers] = upstream.headers
    assert (headers.get("authorization"), headers["x-team"], headers.get("cookie")) == (arrives, "blue", None)
    assert ("callers" in str(headers), "readers" in str(headers)) == (arrives == "Bearer callers", False)


def test_a_key_of_ours_does_not_go_upstream_in_the_address(start, upstream):
    start(keys=KEYS).chat(extra_query={"key": "callers", "api-version": "1"})
    assert upstream.paths == ["/v1/chat/completions?api-version=1"]


def test_an_error_that_quotes_the_upstreams_key_does_not_hand_it_on(start, upstream):
    upstream.reply = Whole({"error": {"message": "The key sk-up is wrong."}}, 401)
    with pytest.raises(openai.AuthenticationError, match=r"The key \[key\] is wrong"):
        start(upstream_key="sk-up").chat()


def test_host_and_origin(start):
    proxy = start(hosts=["Assay.test"])

    def status(**headers):
        return proxy.http.post("/v1/check", json=CASE, headers=headers).status_code

    assert {status(host=host) for host in ("localhost:1", "[::1]:1", "assay.test")} == {200}
    assert {status(host=host) for host in ("other.test", "localhost.other.test", "127.0.0.1.other.test", "[")} == {403}
    assert (status(origin=proxy.url), status(origin="https://assay.test", host="assay.test")) == (200, 200)
    assert {status(origin=origin) for origin in ("null", "http://other.test", "http://127.0.0.1:1", "")} == {403}


def test_every_reply_has_a_strict_content_security_policy(proxy):
    for path in ("/health", "/nothing"):
        policy = proxy.http.get(path).headers["content-security-policy"]
        assert "default-src 'none'" in policy and "frame-ancestors 'none'" in policy and "unsafe" not in policy


def test_a_body_is_capped_before_it_is_read_and_as_it_is_read(start, upstream):
    proxy = start(policy={"serve": {"max_body_bytes": 100}})
    connection = HTTPConnection(proxy.url.removeprefix("http://"), timeout=PATIENCE)
    connection.request("POST", "/v1/check", headers={"content-length": "101"})
    assert connection.getresponse().status == 413
    connection.close()
    assert proxy.http.post("/v1/chat/completions", content=iter([b" " * 101])).status_code == 413
    assert proxy.http.post("/v1/check", content=b'{"answer": "a"}'.ljust(100)).status_code == 200


def test_what_counts_as_loopback():
    assert all(map(is_loopback, ("127.0.0.1", "127.0.0.2", "::1", "LOCALHOST")))
    assert not any(map(is_loopback, ("0.0.0.0", "::", "", "192.0.2.1", "localhost.other.test")))
