"""The page behind nginx, with TLS and a path prefix, from another network namespace.

The two namespaces reach each other and nothing else.
"""

import json
import os
import shutil
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import pytest

from tests.namespaces import ip, plug_in, wire
from tests.serving import serving, wait_for

TOKEN = "correct-horse-battery"
SERVER, VISITOR = "192.0.2.1", "192.0.2.2"
PUBLIC = f"https://{SERVER}:8443/ocean/hullsong"
# The `location` is the one that the manual gives.
NGINX = """
daemon off; master_process off; pid {folder}/nginx.pid; events {{}}
http {{
  access_log off;
  server {{
    listen {address}:8443 ssl;
    ssl_certificate {folder}/cert.pem; ssl_certificate_key {folder}/key.pem;
    location /ocean/hullsong/ {{
      proxy_pass {upstream}/;
      proxy_set_header Host $http_host;
      proxy_set_header X-Forwarded-Proto $scheme;
      client_max_body_size 2g;
    }}
  }}
}}
"""


def on(host, *command):
    return ["ip", "netns", "exec", host, *command]


@pytest.fixture(scope="module")
def hosts():
    """The namespaces of the server and of the visitor's machine."""
    if missing := [name for name in ("ip", "nginx", "openssl") if not shutil.which(name)]:
        pytest.skip(f"needs {missing[0]} on the PATH")
    names = [f"hullsong-{os.getpid()}-{role}" for role in ("server", "visitor")]
    with ExitStack() as cleanup:
        for name in names:
            try:
                ip(f"netns add {name}")
            except subprocess.CalledProcessError:
                pytest.skip("needs the right to make network namespaces")
            cleanup.callback(ip, f"netns delete {name}")
        ip(f"link add wire netns {names[0]} type veth peer name wire netns {names[1]}")
        plug_in(dict(zip(names, (SERVER, VISITOR), strict=True)))
        yield names


@pytest.fixture(scope="module")
def _proxy(folder, hosts):
    sign = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=test -keyout key.pem -out cert.pem"
    subprocess.run(sign.split(), cwd=folder, check=True, capture_output=True)
    with serving(folder / "archive", token=TOKEN, namespace=hosts[0]) as upstream:
        settings = folder / "nginx.conf"
        settings.write_text(NGINX.format(folder=folder, address=SERVER, upstream=upstream))
        with subprocess.Popen(on(hosts[0], "nginx", "-e", "stderr", "-c", settings)) as nginx:
            try:
                wait_for(lambda: (folder / "nginx.pid").exists() or nginx.poll() is not None)
                yield
            finally:
                nginx.terminate()


def test_the_visitors_network_has_no_change_left_to_interrupt_the_browser(hosts):
    link = wire(hosts[1])
    assert (link["operstate"], [each["local"] for each in link["addr_info"]]) == ("UP", [VISITOR])


@pytest.mark.usefixtures("_proxy")
@pytest.mark.parametrize("kind", ["chromium", "firefox"])
def test_a_colleague_follows_a_link_signs_in_and_plays_the_clip(hosts, kind):
    if not (program := shutil.which(kind) or shutil.which(f"{kind}-esr")):
        pytest.skip(f"needs {kind} on the PATH")
    listener = [sys.executable, "-m", "tests.webui.browser.listener"]
    outcome = subprocess.run(
        on(hosts[1], *listener, kind, program, f"{PUBLIC}/?q=ferry", TOKEN),
        cwd=Path(__file__).parents[3],
        capture_output=True,
        text=True,
        timeout=300,
    )
    assert outcome.returncode == 0, outcome.stderr
    assert json.loads(outcome.stdout) == {
        "refusal": "That is not this server's token.",
        "address": f"{PUBLIC}/?tab=clip&clip=16&search=q%3Dferry",
        "seconds": pytest.approx(6),
        "cookie": ["/ocean/hullsong", True, True],
    }
