// A node-opcua server with the nodes of points.toml, on loopback, until its input ends.
// Arguments: PKI_DIR URI PORT POLICY MODE TOKEN_MS
// MAX_SESSIONS in the environment limits its sessions.
const { once } = require("node:events");
const { ua, print, uri, where, policy, mode, millis, files, certificates, run } = require("./peer.js");
const { DataType, VariantArrayType } = ua;

run(async () => {
  const manager = certificates("server");
  const server = new ua.OPCUAServer({
    ...files, host: "127.0.0.1", hostname: "127.0.0.1", port: Number(where),
    serverCapabilities: { maxSessions: Number(process.env.MAX_SESSIONS ?? 10) },
    registerServerMethod: ua.RegisterServerMethod.HIDDEN,
    serverInfo: { applicationUri: uri }, serverCertificateManager: manager, userCertificateManager: manager,
    securityPolicies: [policy], securityModes: [mode], defaultSecureTokenLifetime: millis, allowAnonymous: false,
    userManager: { isValidUser: (user, password) => user === "gateway" && password === "plc-secret" },
  });
  await server.initialize();
  const space = server.engine.addressSpace;
  const ns = space.registerNamespace("urn:interop:line");

  const recipe = ns.createDataType({
    browseName: "Recipe", isAbstract: false, subtypeOf: "Structure",
    partialDefinition: [
      { name: "Name", dataType: ua.coerceNodeId(DataType.String), valueRank: -1 },
      { name: "Litres", dataType: ua.coerceNodeId(DataType.Double), valueRank: -1 },
    ],
  });
  ns.addObject({ browseName: { name: "Default Binary", namespaceIndex: 0 }, typeDefinition: "DataTypeEncodingType", encodingOf: recipe });
  delete space.$$extraDataTypeManager; // it was built before the namespace existed
  await require("node-opcua-address-space").ensureDatatypeExtracted(space);

  const line = ns.addObject({ nodeId: "s=Line", browseName: "Line", organizedBy: space.rootFolder.objects });
  const variable = (name, dataType, value) =>
    ns.addVariable({ nodeId: `s=${name}`, browseName: name, componentOf: line, dataType, valueRank: value.arrayType ? 1 : -1 })
      .setValueFromSource(value);
  const arrayType = VariantArrayType.Array;
  variable("Setpoint", "Double", { dataType: DataType.Double, value: 50 });
  variable("Recipe", recipe, { dataType: DataType.ExtensionObject, value: space.constructExtensionObject(recipe, { name: "base", litres: 1 }) });
  variable("Blobs", "ByteString", { dataType: DataType.ByteString, arrayType, value: [Buffer.from("a")] });
  variable("Curve", "Double", { dataType: DataType.Double, arrayType, value: new Float64Array(70000) });
  ns.addEventType({ browseName: "DoseAuditType", subtypeOf: "AuditEventType" });
  const raise = (type, text) => space.rootFolder.objects.server.raiseEvent(type, { message: { dataType: DataType.LocalizedText, value: { text } } });
  const litres = [{ name: "litres", dataType: DataType.Double }];
  ns.addMethod(line, { nodeId: "s=Dose", browseName: "Dose", inputArguments: litres, outputArguments: litres })
    .bindMethod(async ([asked], _context) => {
      raise(ns.findObjectType("DoseAuditType"), "gateway has called");
      raise("BaseEventType", "dosed");
      return { statusCode: ua.StatusCodes.Good, outputArguments: [{ dataType: DataType.Double, value: 2 * asked.value }] };
    });

  await server.start();
  print("ready");
  await once(process.stdin.resume(), "end");
});
