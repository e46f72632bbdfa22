import { pages, servedVersion, type ApiClient, type Watched } from '../client/index.js';
import { apiVersionOf, objectKey, pathOf, ShapeError, type KubeObject, type Resource } from '../kube/index.js';
import { step } from '../progress.js';
import { clip } from '../rules/index.js';
import type { LearnSettings } from '../settings.js';
import { messageOf } from '../util.js';
import { EVENTS, KINDS, WATCHED_KINDS, WritableView, type Kind, type ViewSettings } from '../view/index.js';

/** Called for each object of a cluster as it is read. May throw a ShapeError. */
export type Visitor = (object: KubeObject) => void;

export type Listed = Watched & Pick<Kind, 'readOnceSelectors' | 'select'>;

/** Visits every object of a kind once, adding the `apiVersion` and `kind` that a list omits from its items. */
export async function visitAll(client: ApiClient, resource: Listed, visit: Visitor): Promise<void> {
  const { kind, namespace, readOnceSelectors = [resource.fieldSelector] } = resource;
  const activity = `Listing ${resource.plural}`;
  let current = '';
  try {
    const version = await servedVersion(client, resource);
    if (version === undefined) return;
    const path = pathOf(resource, undefined, namespace, version);
    for (const fieldSelector of readOnceSelectors) {
      const list = pages(client, path, { query: { fieldSelector } }, (item) => {
        step(activity);
        current = objectKey(item.metadata);
        visit({ apiVersion: apiVersionOf(resource, version), kind, ...item });
      });
      while (!(await list.next()).done);
    }
  } catch (cause) {
    const what = cause instanceof ShapeError ? `${kind} ${current}` : `the cluster's ${kind} objects`;
    throw new Error(`cannot read ${what}: ${describeFailure(cause)}`, { cause });
  }
}

/** A refused connection to a host with several addresses has a code and no message. */
export function describeFailure(error: unknown): string {
  return messageOf(error) || String((error as NodeJS.ErrnoException).code);
}

/** Warns the user of something that makes every verdict less reliable. */
export type Warn = (message: string) => void;

export function describeGap(namespace: string): string {
  return `the namespace ${clip(namespace)} has more or larger objects than Stowage keeps, so some are left out.`;
}

export function emptyView(settings: ViewSettings, warn?: Warn): WritableView {
  const view = new WritableView(settings);
  view.shares.onGap = (namespace) => warn?.(describeGap(namespace));
  return view;
}

export function resourceNameOf({ plural, group }: Resource): string {
  return group ? `${plural}.${group}` : plural;
}

/** `unread` has the kinds that could not be listed, as `resourceNameOf` gives them. */
export function markUnread(view: WritableView, unread: readonly string[]): void {
  for (const kind of KINDS.filter((each) => unread.includes(resourceNameOf(each))))
    view.unknown.set(kind, { state: 'unknown', reason: `there was no permission to list ${resourceNameOf(kind)}` });
}

/** A review reads Events only to learn of slow volumes. */
export function kindsForReviews({ learn }: LearnSettings): Kind[] {
  return WATCHED_KINDS.filter((kind) => kind !== EVENTS || learn.slowVolumes);
}
