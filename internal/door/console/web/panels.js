// The panels that packs bring, one device at a time. The address names the device, so that no run goes to another.

import { el, options, paint, say } from "./dom.js";
import { ask, link, singly } from "./link.js";
import { cageHolds, htmlPanel } from "./embed.js";
import { latestRun } from "./results.js";
import { href, remember } from "./route.js";
import { runner } from "./run.js";
import { widgetPanel } from "./widgets.js";

// Readings that are older than this are not shown as current, whatever the reason.
const FRESH = 6000;

const stale = (readings) => Object.fromEntries(Object.entries(readings).map(([name, r]) => [name, r.quality === "good" ? { ...r, quality: "stale" } : r]));

async function open(device) {
  const [panel, controls] = await Promise.all([ask(`panels/${device}`), ask(`panels/${device}/controls`)]);
  const result = latestRun(panel, (recipe, args) => run(recipe, args));
  const run = runner(device, panel, controls, result.tell);
  const caged = Boolean(panel.html) && (await cageHolds());
  const body = (caged ? htmlPanel : widgetPanel)(device, panel, run);
  const instead = panel.html && !caged ? [el("p.quiet", "This browser cannot keep the pack's own page off the network. These are its points and recipes.")] : [];
  const doubt = el("span.tag.warning", { hidden: true }, "Out of date");
  let readings = {};
  let asked = Date.now();

  const read = singly(async () => {
    const began = Date.now();
    const fresh = await ask(`panels/${device}/readings`);
    [readings, asked, doubt.hidden] = [fresh, began, true];
    body.show(readings);
  });
  const control = singly(async () => {
    Object.assign(controls, { run: null }, await ask(`panels/${device}/controls`));
    body.bar?.(controls.barred);
    await result.show(controls);
  });
  // This goes by the page's own clock, since a daemon that hangs sends nothing.
  function tend() {
    if (!doubt.hidden || Date.now() - asked < FRESH) return;
    doubt.hidden = false;
    body.show(stale(readings));
  }
  const title = panel.title.toLowerCase() === device.toLowerCase() ? device : `${device}: ${panel.title}`;
  body.bar?.(controls.barred);
  return { mapping: panel.mapping, tend, refresh: () => (read(), control()), nodes: [el("div.head.title", el("h2", title), doubt), result.node, ...instead, body.node] };
}

export function panels({ device }) {
  const choice = el("select", { "aria-label": "Device", change: () => (location.hash = href("panels", { device: choice.value })) });
  const filters = el("div.filters", { hidden: true }, choice);
  const [place, none] = [el("div"), el("p.empty")];
  let shown;
  const refresh = singly(async () => {
    const { items } = await ask("panels");
    if (!node.isConnected) return;
    if (!device && items.length) remember({ device: (device = items[0]) });
    paint(choice, items, () => options(items.map((name) => [name, name])));
    if (choice.value !== device && document.activeElement !== choice) choice.value = device;
    const mapping = items.includes(device) && link.state.status.devices.find((d) => d.name === device)?.mapping;
    filters.hidden = items.length < (mapping ? 2 : 1);
    if (!mapping) {
      shown = null;
      say(none, device ? `There is no device ${device} with a panel.` : "No pack in force has a panel.");
      place.replaceChildren(none);
    } else if (shown?.mapping !== mapping) {
      shown = await open(device);
      place.replaceChildren(...shown.nodes);
    }
    shown?.refresh();
  });
  const node = el("section.panel", filters, place);
  return { node, refresh, tend: () => shown?.tend() };
}
