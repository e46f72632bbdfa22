// Removes what Stowage wrote to CSINodes, which `helm uninstall` leaves behind.
import { isDeepStrictEqual } from 'node:util';
import { hasStatus, pages, type ApiClient } from '../client/index.js';
import { checkShape, pathOf } from '../kube/index.js';
import { withoutCaps } from '../rules/index.js';
import { CSI_NODES, csiNodeSchema, type CsiNodeObject } from '../view/index.js';
import { isImmutableError, readCsiNode, writeCsiNode } from './csi-nodes.js';

const MAX_TRIES = 5;

export interface CleanedNodes {
  cleaned: string[];
  /** Their counts are immutable. */
  stillCapped: string[];
}

function hasOwnAnnotations(csiNode: CsiNodeObject): boolean {
  return !isDeepStrictEqual(withoutCaps(csiNode).metadata.annotations, csiNode.metadata.annotations ?? {});
}

export async function cleanCsiNodes(client: ApiClient): Promise<CleanedNodes> {
  const names: string[] = [];
  const list = pages(client, pathOf(CSI_NODES), {}, (item) => {
    if (hasOwnAnnotations(checkShape(csiNodeSchema, item))) names.push(item.metadata.name);
  });
  while (!(await list.next()).done);
  const result: CleanedNodes = { cleaned: [], stillCapped: [] };
  for (const name of names) {
    const outcome = await clean(client, name);
    if (outcome) result[outcome].push(name);
  }
  return result;
}

async function clean(client: ApiClient, name: string): Promise<keyof CleanedNodes | undefined> {
  for (let tries = 1; ; tries++) {
    try {
      const stored = await readCsiNode(client, name);
      await writeCsiNode(client, stored, withoutCaps(stored));
      return 'cleaned';
    } catch (error) {
      // The record of the cap stays with it, so that `report` and `explain` can still name it.
      if (isImmutableError(error)) return 'stillCapped';
      if (hasStatus(error, 404)) return undefined;
      if (!hasStatus(error, 409) || tries === MAX_TRIES) throw error;
    }
  }
}
