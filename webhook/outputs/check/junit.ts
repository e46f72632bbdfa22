import { fails, titleOf, type Checked, type Run } from '../../commands/check/run.js';
import { printable } from '../../rules/index.js';
import { groupBy } from '../../util.js';
import { painter } from '../terminal.js';
import { reasonOf } from './alerts.js';
import { pathWithin } from './repository.js';
import { detailsOf } from './text.js';

type Element = 'failure' | 'error' | 'skipped';
type Attributes = Record<string, string | number | undefined>;

/** For the outcomes that have no message of their own. */
const EXPLANATIONS: Partial<Record<Checked['status'], string>> = {
  admitted: '--strict fails on warnings.',
  used: 'Used to judge the other objects.',
  'not-checked': 'Stowage has no rule for this kind.',
};

/** A suite for each file, and a case for each object. Only an admitted object is a passing case. */
export function formatJunit({ results, isStrict }: Run, repository = '.'): string[] {
  const suites = groupBy(results, ({ place }) => place.file).flatMap((cases) => [
    `  ${open('testsuite', { name: cases[0].place.file, ...tally(cases, isStrict) })}`,
    ...cases.map((checked) => `    ${testCase(checked, isStrict, repository)}`),
    '  </testsuite>',
  ]);
  const root = open('testsuites', { name: 'stowage check', ...tally(results, isStrict) });
  return ['<?xml version="1.0" encoding="UTF-8"?>', root, ...suites, '</testsuites>'];
}

function elementOf(checked: Checked, isStrict: boolean): Element | undefined {
  if (checked.status === 'admitted' || checked.status === 'denied')
    return fails(checked, isStrict) ? 'failure' : undefined;
  return checked.status === 'error' ? 'error' : 'skipped';
}

function tally(results: Checked[], isStrict: boolean): Attributes {
  const countOf = (element: Element): number => results.filter((each) => elementOf(each, isStrict) === element).length;
  return { tests: results.length, failures: countOf('failure'), errors: countOf('error'), skipped: countOf('skipped') };
}

function testCase(checked: Checked, isStrict: boolean, repository: string): string {
  const { file, line } = checked.place;
  const element = elementOf(checked, isStrict);
  const message = reasonOf(checked) ?? EXPLANATIONS[checked.status];
  const details = detailsOf(checked, painter(false)).map(escapeXml).join('\n');
  const body = element
    ? `${open(element, { message })}${details}</${element}>`
    : details && `<system-out>${details}</system-out>`;
  const attributes = {
    name: [titleOf(checked) || file, checked.identity && checked.origin?.root].filter(Boolean).join(' from '),
    classname: file,
    file: pathWithin(repository, file) ?? file,
    line,
  };
  return `${open('testcase', attributes)}${body}</testcase>`;
}

function open(name: string, attributes: Attributes): string {
  const pairs = Object.entries(attributes).filter(([, value]) => value !== undefined);
  return `<${name}${pairs.map(([key, value]) => ` ${key}="${escapeXml(String(value))}"`).join('')}>`;
}

function escapeXml(text: string): string {
  return printable(text).replace(/[<>&"]/g, (character) => `&#${character.charCodeAt(0)};`);
}
