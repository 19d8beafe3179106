// The console's end of the bridge to an HTML panel. Whatever comes over the port is a stranger's word.

import { el } from "./dom.js";

// After a request that was cancelled, the panel must wait, so that it cannot keep a dialog in the operator's way.
const HUSH = 5000;

// No content security policy governs WebRTC, DNS prefetching or connections made ahead of need, and a page's scripts have
// too many ways to those for a filter. So a page runs only in a browser that shows that it obeys the cage's Connection-Allowlist.
export async function cageHolds() {
  const frame = el("iframe", { src: "trial.html", hidden: true });
  await new Promise((resolve) => {
    frame.addEventListener("load", resolve);
    document.body.append(frame);
  });
  const [barred, allowed] = [...(frame.contentDocument?.images ?? [])].map((image) => image.decode().then(() => true, () => false));
  const holds = (await allowed) && !(await barred);
  frame.remove();
  return Boolean(holds);
}

export function htmlPanel(device, panel, run) {
  const { port1: port, port2: theirs } = new MessageChannel();
  const frame = el("iframe.box", { src: "cage.html", sandbox: "allow-scripts", title: `${panel.title} on ${device}` });
  frame.addEventListener("load", () => frame.contentWindow.postMessage(panel.html, "*", [theirs]), { once: true });
  let quietUntil = 0;
  port.onmessage = async ({ data }) => {
    if (!frame.isConnected) return port.close();
    const reply = (answer) => port.postMessage({ id: data?.id, answer });
    if (performance.now() < quietUntil) return reply({ error: "not now" });
    quietUntil = Infinity;
    const answer = await run(data?.recipe, data?.args);
    quietUntil = answer ? 0 : performance.now() + HUSH;
    reply(answer ?? { error: "cancelled" });
  };
  return { node: frame, show: (readings) => port.postMessage({ readings }) };
}
