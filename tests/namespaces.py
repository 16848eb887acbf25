"""Network namespaces, which stand for other machines."""

import json
import subprocess

from tests.serving import wait_for


def ip(command):
    return subprocess.run(["ip", *command.split()], check=True, capture_output=True).stdout


def plug_in(addresses):
    """Bring up the link named `wire` in each namespace, at its address, and let it settle.

    Chromium drops its requests whenever a link or an address changes. A link counts as up only
    after as much as a second, and IPv6 would give it another address a second or two after that.
    """
    for namespace, address in addresses.items():
        ip(f"-n {namespace} link set wire addrgenmode none")
        ip(f"-n {namespace} address add {address}/24 dev wire")
        ip(f"-n {namespace} link set wire up")
        ip(f"-n {namespace} link set lo up")
    wait_for(lambda: all(wire(namespace)["operstate"] == "UP" for namespace in addresses))


def wire(namespace):
    (link,) = json.loads(ip(f"-n {namespace} -json address show wire"))
    return link
