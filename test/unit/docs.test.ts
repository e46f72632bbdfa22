import { existsSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { parse } from 'yaml';
import { GENERATED_PAGES } from '../../scripts/reference.js';
import { parseConfig } from '../../webhook/engine/index.js';
import { DEFINITIONS } from '../../webhook/rules/index.js';
import { filesIn, MANUAL, read, SHOWN_COMMANDS } from '../support/docs.js';
import { repository, run } from '../support/run.js';
import { STOWAGE } from '../support/stowage.js';

const PAGES = [...MANUAL, 'CHANGELOG.md', 'CONTRIBUTING.md', 'SECURITY.md'];
const SOURCES = [...filesIn('webhook', /\.ts$/), ...filesIn('certs', /\.ts$/)];
const WRITTEN = MANUAL.filter((page) => !(page in GENERATED_PAGES));
const allIn = (pages, pattern) => [...new Set(pages.flatMap((page) => read(page).match(pattern) ?? []))];

test.each(Object.entries(GENERATED_PAGES))('%s is what `npm run reference` writes', async (page, render) => {
  expect(read(page)).toBe(await render());
});

describe('links', () => {
  const withoutCode = (page) => read(page).replace(/^ *```[^]*?```/gm, '');
  const anchorsOf = (page) =>
    withoutCode(page)
      .match(/(?<=^#+ ).*/gm)
      .map((title) =>
        title
          .toLowerCase()
          .replace(/[^\w -]/g, '')
          .replaceAll(' ', '-'),
      );
  const linksOf = (page) =>
    (withoutCode(page).match(/(?<=\]\()(?!https:)[^)]+/g) ?? []).map((link) => {
      const [path, anchor] = link.split('#');
      return { page, path: path ? join(dirname(page), path) : page, anchor };
    });
  const isBroken = ({ path, anchor }) =>
    !existsSync(join(repository, path)) || (anchor && !anchorsOf(path).includes(anchor));

  test('lead to a file and a heading that exist', () => {
    const links = PAGES.flatMap(linksOf);
    expect(links.length).toBeGreaterThan(100);
    expect(links.filter(isBroken)).toEqual([]);
  });

  test('lead to every page from another', () => {
    const linked = PAGES.flatMap(linksOf).flatMap(({ page, path }) => (page === path ? [] : path));
    expect(PAGES.filter((page) => !linked.includes(page))).toEqual([]);
  });

  test('in messages and comments name files that exist', () => {
    const others = ['manifests', 'bench', 'scripts', 'test'].flatMap((folder) =>
      filesIn(folder, /\.(ts|js|yaml|tpl)$/),
    );
    const paths = [
      ...allIn([...SOURCES, ...others, 'eslint.config.js'], /\bdocs\/[\w/-]+\.md\b/g),
      ...allIn(PAGES, /(?<=`)(webhook|test|scripts|manifests|examples)\/[\w/.-]+(?=`)/g),
    ];
    expect(paths.length).toBeGreaterThan(20);
    expect(paths.filter((path) => isBroken({ path }))).toEqual([]);
  });
});

describe('the examples', () => {
  test.each(SHOWN_COMMANDS.filter(({ command }) => command.startsWith('stowage ')))(
    '$page shows what $command prints',
    async ({ command, shown }) => {
      const { stdout, stderr } = await run([...STOWAGE, ...command.split(' ').slice(1)]);
      expect(stderr + stdout).toMatch(shown);
    },
  );

  test('are all run, here or by the suite cli-parity', () => {
    expect(new Set(SHOWN_COMMANDS.map(({ command }) => command.split(' ')[0]))).toEqual(
      new Set(['stowage', 'kubectl']),
    );
  });

  test('use only flags that their commands have', () => {
    const help = read('docs/reference/commands.md').split(/^## /m);
    const commands = allIn(
      WRITTEN,
      /(?<![\w/-]|helm \w+ |-n |--namespace )stowage (plan [a-z]+|[a-z][a-z-]+)\b[^`|&>#\n]*/g,
    );
    const isValid = (command) => {
      const section = help.find(
        (each) => `${command} `.startsWith(`${each.split('\n')[0]} `) && each.split('\n')[0] !== 'stowage',
      );
      return (command.match(/(?<= )--?[a-z][a-z-]*/g) ?? []).every((flag) => new RegExp(` ${flag}[ ,]`).test(section));
    };
    expect(commands.length).toBeGreaterThan(20);
    expect(commands.filter((command) => !isValid(command))).toEqual([]);
  });

  test('of the configuration are valid', () => {
    const blocks = allIn(filesIn('docs/rules', /\.md$/), /(?<=```yaml\n)(?!metadata:)[^]*?(?=```)/g);
    expect(blocks.length).toBeGreaterThan(3);
    for (const block of blocks) expect(() => parseConfig(parse(block)), block).not.toThrow();
  });
});

describe('the page on the configuration', () => {
  const page = read('docs/reference/configuration.md');
  const shown = parse(/## Keys[^]*?```yaml\n([^]*?)```/.exec(page)[1]);

  test('shows the defaults', () => expect(parseConfig(shown)).toEqual(parseConfig()));

  test('has every key', () => {
    const sections = Object.keys(shown).filter((key) => key !== 'rules' && shown[key].constructor === Object);
    function keysAllowedBeside(config) {
      try {
        parseConfig(config);
      } catch ({ message }) {
        return message.split('allowed: ')[1].split(', ').sort();
      }
    }
    expect(Object.keys(shown).sort()).toEqual(keysAllowedBeside({ unknown: 1 }));
    for (const key of sections)
      expect(Object.keys(shown[key]).sort()).toEqual(keysAllowedBeside({ [key]: { unknown: 1 } }));
  });

  test('has every variable', () => {
    const variables = allIn(
      SOURCES,
      /\b(?!POD_UID)(STOWAGE|POD|KUBE_MAX)_[A-Z_]+\b(?=')|(?<=env\.)(STOWAGE|POD|KUBE_MAX)_[A-Z_]+/g,
    );
    expect(variables.length).toBeGreaterThan(5);
    expect(variables.filter((name) => !page.includes(`\`${name}\``))).toEqual([]);
  });
});

test('the manual names only findings that exist', () => {
  const rules = [...new Set([...DEFINITIONS.keys()].map((id) => id.split('/')[0]))];
  const ids = allIn([...WRITTEN, 'SECURITY.md'], new RegExp(`(?<=\`)(${rules.join('|')})/[a-z-]+(?=\`)`, 'g'));
  expect(ids.length).toBeGreaterThan(50);
  expect(ids.filter((id) => !DEFINITIONS.has(id))).toEqual([]);
});

test('the manual can be read at one sitting', () => {
  expect(WRITTEN.flatMap((page) => read(page).match(/\S+/g)).length).toBeLessThanOrEqual(18_000);
});
