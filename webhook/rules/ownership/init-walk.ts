import * as z from 'zod';
import { spend } from '../../budget.js';
import { clip } from '../kit.js';
import type { Finding, Subject } from './declarations.js';
import { describeHuge, isHuge, isSmallAndNew } from './walked.js';

// Not in the pod's schema: snapshots are made from that, and a command may hold secrets.
const words = z.array(z.string()).default([]);
const commandLine = z.object({ command: words, args: words });

const MAX_SCRIPT_LENGTH = 16 * 1024;
const CHANGES_OWNERSHIP = /^(.*\/)?ch(own|mod|grp)$/;
const RECURSIVE = /^(-[a-zA-Z]*R[a-zA-Z]*|--recursive)$/;
/** A script that tests something first may well walk only once. */
const CONDITIONS = ['if', 'case', 'test', '[', '[[', '||'];

/** Warns of an init container that walks a huge volume itself, which no fsGroupChangePolicy prevents. */
export function initWalk(subject: Subject): Finding | undefined {
  const { pod, volumes } = subject;
  const { initContainers = [] } = pod.spec;
  if (initContainers.length === 0) return undefined;
  const huge = volumes.filter((each) => isHuge(each, subject) && !isSmallAndNew(each, subject));
  const byName = new Map(huge.map((each) => [each.entry.name, each]));
  for (const container of initContainers) {
    const mounts = (container.volumeMounts ?? []).filter(({ name }) => byName.has(name));
    const paths = mounts.length > 0 ? walkedPaths(container) : [];
    spend((mounts.length * paths.length) / 2);
    const mount = mounts.find(({ mountPath = '' }) => paths.some((path) => overlap(path, mountPath)));
    const volume = mount && byName.get(mount.name);
    if (!volume) continue;
    return {
      id: 'ownership/init-walk',
      text: `init container ${clip(container.name ?? '')} runs a recursive chown or chmod on ${describeHuge([volume], subject)} at every start.`,
      field: ['spec', 'initContainers', initContainers.indexOf(container)],
      remedy: 'Let fsGroup set the group instead, or run it only if the root has the wrong owner.',
    };
  }
  return undefined;
}

/** The absolute paths in the statements that change ownership recursively, up to the script's first condition. */
function walkedPaths(container: unknown): string[] {
  const { command = [], args = [] } = commandLine.safeParse(container).data ?? {};
  const script = [...command, ...args].join(' ').slice(0, MAX_SCRIPT_LENGTH).replaceAll('\\\n', ' ');
  spend((script.length + command.length + args.length) / 8);
  const paths: string[] = [];
  for (const statement of script.split(/[;\n]|&&/)) {
    const all = statement.replace(/(^|\s)#.*/, '').split(/[\s"']+/);
    const at = all.findIndex((word) => CHANGES_OWNERSHIP.test(word));
    if ((at < 0 ? all : all.slice(0, at)).some((word) => CONDITIONS.includes(word))) break;
    const recurses = all.some((word) => RECURSIVE.test(word)) || (all.includes('find') && !all.includes('-maxdepth'));
    if (at >= 0 && recurses) paths.push(...all.filter((word) => word.startsWith('/')));
  }
  return paths;
}

/** Whether one path is the other, or lies below it. */
function overlap(a: string, b: string): boolean {
  const [first, second] = [a, b].map((path) => `${path}/`.replace(/\/[/.*]*$/, '/')) as [string, string];
  return first.startsWith(second) || second.startsWith(first);
}
