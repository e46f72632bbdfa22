import { setImmediate as yieldToReviews } from 'node:timers/promises';
import type { ClusterView } from '../cluster/view.js';
import type { Config } from '../config.js';
import { slotsOf } from '../rules/attach-limit/slots.js';

const NODES_PER_TURN = 100;

/**
 * Used and total attach slots per node and driver. At 5,000 nodes these are most of a scrape, so they are written a few
 * nodes at a time: a registry renders in one go, and reviews would wait for it.
 */
export async function slotMetrics(view: ClusterView, config: Config): Promise<string> {
  const used = header('stowage_attach_slots_used', 'Volumes that hold an attach slot on the node.');
  const total = header('stowage_attach_slots_limit', 'Volumes that the node takes, where that is known.');
  for (const [index, { name }] of [...view.nodes.each()].entries()) {
    if (index % NODES_PER_TURN === 0) await yieldToReviews();
    const node = view.nodes.get(name);
    for (const slots of node ? slotsOf(node, view, config) : []) {
      const labels = `{node=${JSON.stringify(name)},driver=${JSON.stringify(slots.driver)}}`;
      used.push(`stowage_attach_slots_used${labels} ${slots.used}\n`);
      if (slots.limit.max !== undefined) total.push(`stowage_attach_slots_limit${labels} ${slots.limit.max}\n`);
    }
  }
  return used.join('') + total.join('');
}

function header(name: string, help: string): string[] {
  return [`# HELP ${name} ${help}\n`, `# TYPE ${name} gauge\n`];
}
