// Runs `explain`, pastes its commands into a shell, and notes which of Stowage's commands have been run so.
import { chmodSync, mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { CHANGE, LOOK } from '../../webhook/rules/index.js';
import { outputOf } from './run.js';
import { eventually, STOWAGE } from './stowage.js';

/** These need a kubelet, so test/node/advice.test.ts runs them. test/cluster/advice.test.ts runs all the others. */
export const ON_REAL_NODE = [LOOK.log, LOOK.previousLog];

/** The longest first, since a short one may fit the same command. */
export const TEMPLATES = [...Object.values(LOOK), ...Object.values(CHANGE)].sort((a, b) => b.length - a.length);

const WORD = String.raw`(?:\w[\w./-]*|'(?:[^']|'\\'')*')`;
const patternOf = (template) => {
  const escaped = template.replace(/[$()*+.?[\\\]^{|}]/g, '\\$&');
  return new RegExp(`(?<=^| && )${escaped.replace(/<\w+>/g, `${WORD}(?: ${WORD})*`)}(?=$| && )`, 'g');
};

const pasted = new Set();

export const notPasted = (templates) => templates.filter((each) => !pasted.has(each));

function notePasted(command) {
  let rest = command;
  for (const template of TEMPLATES) rest = rest.replace(patternOf(template), () => (pasted.add(template), ''));
  expect(rest.replaceAll(' && ', ''), 'a command that Stowage does not list').toBe('');
}

const withoutAges = (text) => text.replace(/\b\d+[smhd]\b/g, 'AGE').replace(/^(Cluster|Snapshot).*\n$/m, '');
const commandsIn = (text = '') => text.match(/(?<=^ +\$ ).*/gm) ?? [];

/** `flags` say how Stowage reaches the cluster. */
export function userOf(cluster, flags = []) {
  const folder = join(cluster.dir, 'user');
  mkdirSync(folder, { recursive: true });
  writeFileSync(join(folder, 'stowage'), `#!/bin/sh\nexec ${STOWAGE.join(' ')} "$@"\n`);
  chmodSync(join(folder, 'stowage'), 0o755);
  const stowage = (...args) => cluster.run([...STOWAGE, ...args]);

  /** `edit` is a sed script, for what the user would type into `kubectl edit`. */
  const attempt = (command, edit = '') =>
    cluster.run([
      'sh',
      '-c',
      `cd "$0" || exit\nexport PATH="$0:$PATH" KUBE_EDITOR="sed -i -f $0/edit"\nprintf %s "$1" > edit\n${command}`,
      folder,
      edit,
    ]);

  return {
    attempt,

    /** Waits until `explain` names this cause, or none, and says the same live and from a snapshot. */
    async adviceOn(target, id?, namespace = 'default') {
      const [explain, file] = [['explain', target, '-n', namespace], join(folder, 'snapshot.yaml')];
      const text = await eventually(async () => {
        const live = await stowage(...explain, ...flags);
        expect([/\[([\w/-]+)\]$/m.exec(live.stdout)?.[1], live.code], live.stdout + live.stderr).toEqual([
          id,
          id ? 1 : 0,
        ]);
        writeFileSync(file, await outputOf(stowage('snapshot', ...flags)));
        expect(withoutAges((await stowage(...explain, '--cluster', file)).stdout)).toBe(withoutAges(live.stdout));
        return live.stdout;
      });
      const [steps, alternative] = text.split('\n\n')[0].split(/^Instead, only if/m);
      return { text, commands: commandsIn(steps), alternative: commandsIn(alternative) };
    },

    /** Each command has to succeed, and `explain` to name a cause. Resolves to all their output. */
    async paste(commands, edit?) {
      expect(commands).not.toEqual([]);
      let output = '';
      for (const command of commands) {
        const { code, stdout, stderr } = await attempt(command, edit);
        expect(code, `${command}\n${stdout}${stderr}`).toBe(command.startsWith('stowage explain') ? 1 : 0);
        notePasted(command);
        output += stdout;
      }
      return output;
    },
  };
}
