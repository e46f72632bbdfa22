import { painter, printable } from '../../output.js';
import { isWarned, messageOfResult, titleOf, type Result, type Run } from '../result.js';
import { detailsOf } from './text.js';

type Element = 'failure' | 'error' | 'skipped';
type Attributes = Record<string, string | number | undefined>;

/** For the outcomes that have no message of their own. */
const EXPLANATIONS: Partial<Record<Result['outcome'], string>> = {
  admitted: '--strict fails on warnings.',
  used: 'Used to judge the other objects.',
  'not-checked': 'Stowage has no rule for this kind.',
};

/** A suite for each file, and a case for each object. Only an admitted object is a passing case. */
export function formatJunit({ results, isStrict }: Run): string[] {
  const byFile = new Map<string, Result[]>();
  for (const result of results) {
    const { file } = result.place;
    if (!byFile.get(file)?.push(result)) byFile.set(file, [result]);
  }
  const suites = [...byFile].flatMap(([name, cases]) => [
    `  ${open('testsuite', { name, ...tally(cases, isStrict) })}`,
    ...cases.map((result) => `    ${testCase(result, isStrict)}`),
    '  </testsuite>',
  ]);
  const root = open('testsuites', { name: 'stowage check', ...tally(results, isStrict) });
  return ['<?xml version="1.0" encoding="UTF-8"?>', root, ...suites, '</testsuites>'];
}

function elementOf(result: Result, isStrict: boolean): Element | undefined {
  if (result.outcome === 'admitted') return isStrict && isWarned(result) ? 'failure' : undefined;
  return result.outcome === 'denied' ? 'failure' : result.outcome === 'error' ? 'error' : 'skipped';
}

function tally(results: Result[], isStrict: boolean): Attributes {
  const countOf = (element: Element): number => results.filter((each) => elementOf(each, isStrict) === element).length;
  return { tests: results.length, failures: countOf('failure'), errors: countOf('error'), skipped: countOf('skipped') };
}

function testCase(result: Result, isStrict: boolean): string {
  const { file, line } = result.place;
  const element = elementOf(result, isStrict);
  const message = messageOfResult(result) ?? EXPLANATIONS[result.outcome];
  const details = detailsOf(result, painter(false)).map(escapeXml).join('\n');
  const body = element
    ? `${open(element, { message })}${details}</${element}>`
    : details && `<system-out>${details}</system-out>`;
  return `${open('testcase', { name: titleOf(result) || file, classname: file, file, line })}${body}</testcase>`;
}

function open(name: string, attributes: Attributes): string {
  const pairs = Object.entries(attributes).filter(([, value]) => value !== undefined);
  return `<${name}${pairs.map(([key, value]) => ` ${key}="${escapeXml(String(value))}"`).join('')}>`;
}

function escapeXml(text: string): string {
  return printable(text).replace(/[<>&"]/g, (character) => `&#${character.charCodeAt(0)};`);
}
