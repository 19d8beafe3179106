"""An asyncua server with the nodes of points.toml, on loopback, until its input ends.

Arguments: PKI_DIR URI PORT POLICY MODE TOKEN_MS
MAX_SESSIONS in the environment limits its sessions.
"""
import asyncio
import os
import sys

from asyncua import Server, ua, uamethod
from asyncua.common.connection import SecureConnection
from asyncua.common.structures104 import new_struct, new_struct_field
from asyncua.crypto.permission_rules import User, UserRole
from asyncua.server.internal_session import InternalSession

pki, uri, port, policy, mode, token_ms = sys.argv[1:]


class Users:
    def get_user(self, iserver, username=None, password=None, certificate=None):
        return User(role=UserRole.User) if (username, password) == ("gateway", "plc-secret") else None


def shorten_tokens(open_channel):
    def opened(self, params, server):
        params.RequestedLifetime = min(params.RequestedLifetime, int(token_ms))
        return open_channel(self, params, server)

    return opened


async def tick(counters):
    """Adds one to every counter each 100 ms."""
    for count in range(1, 2**31):
        period = asyncio.create_task(asyncio.sleep(0.1))
        await asyncio.sleep(0)
        for counter in counters:
            await counter.write_value(ua.Variant(count, ua.VariantType.Int32))
        await period


async def main():
    SecureConnection.open = shorten_tokens(SecureConnection.open)
    InternalSession.max_connections = int(os.environ.get("MAX_SESSIONS", 1000))
    server = Server(user_manager=Users())
    await server.init()
    await server.set_application_uri(uri)
    server.set_endpoint(f"opc.tcp://127.0.0.1:{port}")
    server.set_security_policy([ua.SecurityPolicyType[f"{policy.replace('_', '')}_{mode}"]])
    await server.load_certificate(f"{pki}/own.der")
    await server.load_private_key(f"{pki}/own.key", format="pem")

    ns = await server.register_namespace("urn:interop:line")
    fields = [new_struct_field("Name", ua.VariantType.String), new_struct_field("Litres", ua.VariantType.Double)]
    recipe, _ = await new_struct(server, ns, "Recipe", fields)
    await server.load_data_type_definitions()
    line = await server.nodes.objects.add_object(ua.NodeId("Line", ns), f"{ns}:Line")

    async def variable(parent, name, value, **options):
        node = await parent.add_variable(ua.NodeId(name, ns), f"{ns}:{name}", value, **options)
        await node.set_writable()
        return node

    await variable(line, "Setpoint", 50.0)
    await variable(line, "Recipe", ua.Variant(ua.Recipe("base", 1.0), ua.VariantType.ExtensionObject), datatype=recipe.nodeid)
    await variable(line, "Blobs", ua.Variant([b"a"], ua.VariantType.ByteString))
    await variable(line, "Curve", [0.0] * 70_000)
    double = [ua.VariantType.Double]
    audit, ordinary = [await server.get_event_generator(kind) for kind in (ua.ObjectIds.AuditUpdateMethodEventType, ua.ObjectIds.BaseEventType)]

    @uamethod
    async def dose(_, litres):
        await audit.trigger(message="gateway has called")
        await ordinary.trigger(message="dosed")
        return 2 * litres

    await line.add_method(ua.NodeId("Dose", ns), f"{ns}:Dose", dose, double, double)

    bank = await server.nodes.objects.add_object(ua.NodeId("Bank", ns), f"{ns}:Bank")
    counters = [await variable(bank, f"Counter{i}", ua.Variant(0, ua.VariantType.Int32)) for i in range(1000)]
    async with server:
        print("ready", flush=True)
        ticking = []
        while await asyncio.to_thread(sys.stdin.readline):
            ticking.append(asyncio.create_task(tick(counters)))


asyncio.run(main())
