import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { repository } from './run.js';

export const read = (path) => readFileSync(join(repository, path), 'utf8');
export const filesIn = (folder, pattern) =>
  readdirSync(join(repository, folder), { recursive: true })
    .filter((name) => pattern.test(name))
    .map((name) => join(folder, name));

export const MANUAL = ['README.md', ...filesIn('docs', /\.md$/)];

const words = (text) => text.trim().split(/\s+/);

/** Each command of a `console` block, with a pattern for its output. `...` stands for anything, and spacing is free. */
export const SHOWN_COMMANDS = MANUAL.flatMap((page) =>
  [...read(page).matchAll(/^```console\n([^]*?)^```/gm)].flatMap(([, block]) =>
    block
      .split(/^\$ /m)
      .slice(1)
      .map((session) => {
        const [command, ...output] = session.split('\n');
        const parts = output.join('\n').split('...');
        const literal = (part) =>
          words(part)
            .map((word) => word.replace(/[^\w-]/g, '\\$&'))
            .join('\\s+');
        return { page, command, shown: new RegExp(`^\\s*${parts.map(literal).join('[^]*')}\\s*$`) };
      }),
  ),
);
