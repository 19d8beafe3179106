"""Sends each line of its input, "NODE NUMBER", as one write with asyncua, and prints the line's number and the status.

A number with a point is a Double, and any other an Int32. It never repeats a write, and connects anew after any failure.

Arguments: PKI_DIR URI URL [USER]
"""
import asyncio
import contextlib
import logging
import sys

from asyncua import Client, ua
from asyncua.crypto import security_policies, uacrypto

pki, uri, url, user, *_ = *sys.argv[1:], "optimiser"
logging.disable()


async def connect():
    client = Client(url, timeout=4, watchdog_intervall=3600)
    client.application_uri = uri
    client.set_user(user)
    client.set_password("tuner-secret-phrase")
    await client.set_security(security_policies.SecurityPolicyBasic256Sha256, f"{pki}/own.der", uacrypto.CertProperties(f"{pki}/own.key", "pem"))
    await client.connect()
    return client


async def main():
    client, number = None, 0
    print("ready", flush=True)
    while line := await asyncio.to_thread(sys.stdin.readline):
        name, value = line.split()
        number += 1
        variant = ua.Variant(float(value), ua.VariantType.Double) if "." in value else ua.Variant(int(value), ua.VariantType.Int32)
        try:
            if not client:
                client = await connect()
                ns = await client.get_namespace_index("urn:test:line")
            await client.get_node(ua.NodeId(name, ns)).write_value(ua.DataValue(variant))
            print(f"#{number} Good", flush=True)
        except Exception as failure:
            with contextlib.suppress(Exception):
                client.disconnect_socket()
            client = None
            print(f"#{number} {type(failure).__name__}", flush=True)


asyncio.run(main())
