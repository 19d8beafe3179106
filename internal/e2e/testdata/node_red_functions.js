// Runs the function nodes of a flow on one request, with only the names that Node-RED gives them.
const assert = require("assert");
const vm = require("vm");
const [file, topic, request] = process.argv.slice(2);
const nodes = JSON.parse(require("fs").readFileSync(file));
const flow = new Map();

function run(name, msg) {
  const node = nodes.find((n) => n.type === "function" && n.name === name);
  const libs = Object.fromEntries(node.libs.map((lib) => [lib.var, require(lib.module)]));
  return vm.runInNewContext(`(() => {${node.func}\n})()`, { ...libs, msg, flow, Buffer, env: { get: (key) => process.env[key] } });
}

const shown = run("show", { topic, payload: Buffer.from(request) });
assert.equal(run("show", { topic, payload: Buffer.from(request) }), null, "a repeat is shown again");
const [[listed]] = run("waiting", {});
assert.deepEqual(listed, shown);
run("show", { topic, payload: Buffer.alloc(0) });
assert.equal(run("waiting", {}).payload, "no request waits");
// The editor calls an inject node without this member "not properly configured".
nodes.filter((n) => n.type === "inject").forEach((n) => assert.equal(n.repeat, ""));
const answer = run("sign", { payload: { sha256: shown.payload.sha256, decision: "approve", reason: "seen" } });
console.log(`${answer.topic}\n${answer.payload}`);
