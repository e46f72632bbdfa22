import { mkdirSync, mkdtempSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { inject } from 'vitest';
import { runCheck } from '../../webhook/commands/check/index.js';
import { formatJson } from '../../webhook/outputs/check/json.js';
import { EBS, csiDriver, namespace, nodeTaking, storageClass } from './objects.js';

/** Each object is one document of two lines, so the nth starts at line 2n. */
export const documents = (...objects) =>
  objects
    .flat(Infinity)
    .map((object) => `---\n${JSON.stringify(object)}\n`)
    .join('');

/** A new folder with these files. An array is written as YAML documents. */
export function folderOf(files) {
  const folder = mkdtempSync(join(inject('scratch'), 'case-'));
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), Array.isArray(content) ? documents(content) : content);
  }
  return folder;
}

export const fileOf = (content, name = 'file.yaml') => join(folderOf({ [name]: content }), name);

/** Two nodes that take 3 volumes each. */
export const SMALL_CLUSTER = [
  namespace('default'),
  storageClass('gp3', EBS, { isDefault: true }),
  csiDriver(EBS, { fsGroupPolicy: 'File' }),
  nodeTaking('a', 3),
  nodeTaking('b', 3),
];

/** Checks manifests against the small cluster and any `more` objects. */
export function runOn(manifests, { more = [], config, paths, ...options } = {}) {
  return runCheck(paths ?? [fileOf(manifests)], {
    cluster: fileOf([SMALL_CLUSTER, more]),
    config: config && fileOf(JSON.stringify(config)),
    ...options,
  });
}

/** What `check -o json` prints. */
export const check = async (manifests, options?) => JSON.parse(formatJson(await runOn(manifests, options)));

/** The verdict and finding IDs of the last object. */
export async function lastOf(manifests, options?) {
  const { verdict, findings } = (await check(manifests, options)).results.at(-1);
  return [verdict, ...findings.map(({ id }) => id)];
}
