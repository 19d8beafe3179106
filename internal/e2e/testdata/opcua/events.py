"""Prints the message of each event of the server with asyncua, until its input ends.

Arguments: PKI_DIR URI URL USER PASSWORD
"""
import asyncio
import sys

from asyncua import Client
from asyncua.crypto import security_policies, uacrypto

pki, uri, url, user, password = sys.argv[1:6]


class Printer:
    def event_notification(self, event):
        print(event.Message.Text, flush=True)


async def main():
    client = Client(url, timeout=20)
    client.application_uri = uri
    client.set_user(user)
    client.set_password(password)
    await client.set_security(security_policies.SecurityPolicyBasic256Sha256, f"{pki}/own.der", uacrypto.CertProperties(f"{pki}/own.key", "pem"))
    async with client:
        subscription = await client.create_subscription(50, Printer())
        await subscription.subscribe_events(queuesize=100, where_clause_generation=False)
        print("subscribed", flush=True)
        await asyncio.to_thread(sys.stdin.read)


asyncio.run(main())
