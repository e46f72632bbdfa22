import { X509Certificate } from 'node:crypto';
import { beforeAll, describe, expect, test } from 'vitest';
import { issuerOf, toBundle } from '../../../certs/inspect.js';
import { YEAR_MS } from '../../../certs/issue.js';
import { readKeyring, writeKeyring } from '../../../certs/keyring.js';
import { DEFAULT_SCHEDULE, renew } from '../../../certs/renewal.js';
import { handshake } from '../../support/tls.js';

const host = 'stowage.stowage.svc';
const start = Date.now();
const { overlapMs } = DEFAULT_SCHEDULE;

/** One pass over a Secret's data, `years` from now. */
async function pass(data, { years = 0, publishedMs = 0, issuerUnchangedMs = 0 } = {}) {
  const now = start + years * YEAR_MS;
  const circumstances = { host, schedule: DEFAULT_SCHEDULE, now, serverPast: start, issuerUnchangedMs };
  const { keyring, steps } = await renew(readKeyring(data, host, now), {
    ...circumstances,
    publishedMs: () => publishedMs,
  });
  return { ...keyring, steps, data: writeKeyring(keyring) };
}

const isTrusted = ({ serving }, { authorities }) => handshake(serving, toBundle(authorities), host);

let first, other;
beforeAll(async () => {
  [first, other] = await Promise.all([pass({}), pass({})]);
});

test('an empty Secret gets a CA and a certificate from it', async () => {
  expect(first.steps).toEqual(['issued a CA', 'issued a serving certificate']);
  await isTrusted(first, first);
  await expect(isTrusted(first, other)).rejects.toThrow('unable to verify');
});

test('the serving certificate is renewed from the same CA when a third of its year is left', async () => {
  expect(await pass(first.data, { years: 0.66 })).toMatchObject({ steps: [], data: first.data });
  const renewed = await pass(first.data, { years: 0.67 });
  expect(renewed.steps).toEqual(['issued a serving certificate']);
  expect(renewed.serving.key).not.toBe(first.serving.key);
  await isTrusted(renewed, first);
});

test('a new CA is published, then served from, and only later is the old one dropped', async () => {
  const before = await pass(first.data, { years: 6.6 });
  expect(before.authorities).toHaveLength(1);

  const years = 6.7;
  const published = await pass(before.data, { years });
  expect(published).toMatchObject({ steps: ['issued a CA'], serving: before.serving });
  await isTrusted(before, published);
  expect((await pass(published.data, { years, publishedMs: overlapMs - 1, issuerUnchangedMs: YEAR_MS })).steps).toEqual(
    [],
  );

  const switched = await pass(published.data, { years, publishedMs: overlapMs, issuerUnchangedMs: YEAR_MS });
  expect(switched.steps).toEqual(['issued a serving certificate']);
  await isTrusted(switched, published);
  await isTrusted(before, switched);
  expect((await pass(switched.data, { years, issuerUnchangedMs: 6 * overlapMs - 1 })).steps).toEqual([]);

  const retired = await pass(switched.data, { years, issuerUnchangedMs: 6 * overlapMs });
  expect(retired.steps).toEqual(['dropped the old CA']);
  await isTrusted(switched, retired);
  await expect(isTrusted(before, retired)).rejects.toThrow('unable to verify');
});

test.each([-20, 20])('a replica whose clock is off by %i years issues what is valid now', async (years) => {
  const issued = await pass({}, { years });
  await isTrusted(issued, issued);
  expect((await pass(issued.data)).steps).toEqual([]);
});

describe('a damaged Secret', () => {
  const garbage = btoa('-----BEGIN CERTIFICATE-----\nAAAA\n-----END CERTIFICATE-----\n');
  const both = ['issued a CA', 'issued a serving certificate'];
  test.each([
    ['an unreadable tls.crt', () => ({ 'tls.crt': garbage }), [both[1]]],
    ["another certificate's tls.key", () => ({ 'tls.key': other.data['tls.key'] }), [both[1]]],
    ["another CA's pair", () => ({ 'tls.crt': other.data['tls.crt'], 'tls.key': other.data['tls.key'] }), [both[1]]],
    ['no ca.key', () => ({ 'ca.key': undefined }), [both[0]]],
    ["another CA's ca.key", () => ({ 'ca.key': other.data['ca.key'] }), [both[0]]],
    ['an unreadable ca.crt', () => ({ 'ca.crt': garbage }), both],
  ])('with %s is mended', async (_, damage, steps) => {
    const mended = await pass({ ...first.data, ...damage() });
    expect(mended.steps).toEqual(steps);
    await isTrusted(mended, mended);
  });

  test('whose certificate names another Service is not served', () => {
    expect(readKeyring(first.data, 'renamed.stowage.svc', start).serving).toBeUndefined();
  });
});

test('the stored format is four PEM entries', () => {
  const entries = Object.fromEntries(Object.entries(first.data).map(([name, value]) => [name, atob(value)]));
  expect(entries).toEqual({
    'ca.crt': first.signer.certificate.toString(),
    'ca.key': expect.stringContaining('BEGIN PRIVATE KEY'),
    'tls.crt': first.serving.cert,
    'tls.key': first.serving.key,
  });
  expect(issuerOf(first.serving, [new X509Certificate(entries['ca.crt'])])).toBeDefined();
});
