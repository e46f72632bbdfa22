import { X509Certificate } from 'node:crypto';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { beforeAll, describe, expect, onTestFinished, test, vi } from 'vitest';
import { openFiles } from '../../../certs/files.js';
import { HOUR_MS, issueServing } from '../../../certs/issue.js';
import { openCertificates } from '../../../certs/open.js';
import { handshake, recordingLog } from '../../support/tls.js';

const { log } = recordingLog();
const issue = (from, until) =>
  issueServing(['localhost'], { from: Date.now() + from * HOUR_MS, until: Date.now() + until * HOUR_MS });
const eventually = (check) => vi.waitFor(check, { timeout: 20_000, interval: 10 });

describe('with nothing given', () => {
  test('a throwaway pair serves localhost, loopback and the host', async () => {
    const pair = (await openCertificates({ host: '192.0.2.7', log, env: {} })).current();
    await handshake(pair, pair.cert, 'localhost');
    await expect(handshake(pair, pair.cert, 'other.test')).rejects.toThrow('does not match');
    const certificate = new X509Certificate(pair.cert);
    for (const address of ['127.0.0.1', '::1', '192.0.2.7']) expect(certificate.checkIP(address)).toBe(address);
    expect(pair.notAfter).toEqual(new Date(certificate.validTo));
  });
});

describe('bad settings', () => {
  const secret = { STOWAGE_TLS_SECRET: 's', POD_NAMESPACE: 'n', STOWAGE_SERVICE: 's' };
  const complete = { ...secret, STOWAGE_WEBHOOK_CONFIGURATION: 'w' };
  test.each([
    [{ certFile: 'a' }, '--tls-cert and --tls-key go together'],
    [{ keyFile: 'a' }, '--tls-cert and --tls-key go together'],
    [{ certFile: 'absent.crt', keyFile: 'absent.key' }, 'cannot read absent.crt: ENOENT'],
    [{ env: complete }, 'STOWAGE_TLS_SECRET needs a live cluster'],
    [{ env: secret, client: {} }, 'STOWAGE_TLS_SECRET is set, so STOWAGE_WEBHOOK_CONFIGURATION must be too'],
    [{ env: { ...complete, STOWAGE_CA_OVERLAP_SECONDS: '10m' }, client: {} }, 'from 1 to 86400, not "10m"'],
  ])('%j', async (options, message) => {
    await expect(openCertificates({ log, env: {}, ...options })).rejects.toThrow(message);
  });
});

describe('files', () => {
  let first, second, expired, future;
  beforeAll(async () => {
    [first, second, expired, future] = await Promise.all([issue(-1, 1), issue(-1, 2), issue(-2, -1), issue(1, 2)]);
  });

  function mount(pair) {
    const dir = mkdtempSync(join(tmpdir(), 'stowage-tls-'));
    onTestFinished(() => rmSync(dir, { recursive: true }));
    const files = { certFile: join(dir, 'tls.crt'), keyFile: join(dir, 'tls.key') };
    const write = ({ cert, key }) => {
      writeFileSync(files.certFile, cert);
      writeFileSync(files.keyFile, key);
    };
    write(pair);
    return { files, write };
  }

  const broken = [
    ['the certificate is not PEM', () => ({ ...second, cert: second.cert.slice(0, 300) })],
    ['the key is not an unencrypted PEM private key', () => ({ ...second, key: '' })],
    ['the key does not belong to the certificate', () => ({ cert: second.cert, key: first.key })],
    ['the certificate expired on', () => expired],
    ['TLS refuses the pair', () => ({ ...second, cert: second.cert + first.cert.replace(/\n.{40}/, '\n') })],
  ];

  test.each(broken)('start-up stops when %s', async (flaw, pair) => {
    const { files } = mount(pair());
    await expect(openCertificates({ ...files, log, env: {} })).rejects.toThrow(`with ${files.keyFile}: ${flaw}`);
  });

  test.each([...broken, ['the new one is not valid until', () => future]])(
    'the last good pair stays while %s, and the next good one is taken up',
    async (flaw, pair) => {
      const { files, write } = mount(first);
      const { log, messages } = recordingLog();
      const source = await openFiles({ ...files, log, pollMs: 5 });
      onTestFinished(() => source.stop());
      const changes = [];
      source.onChange(() => changes.push(source.current().cert));

      write(pair());
      await eventually(() => expect(messages).toContainEqual(expect.stringContaining(flaw)));
      expect(source.current()).toMatchObject(first);

      write(second);
      await eventually(() => expect(changes).toEqual([second.cert]));
      expect(messages.filter((message) => message.includes(flaw))).toHaveLength(1);
    },
  );
});
