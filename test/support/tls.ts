import { X509Certificate } from 'node:crypto';
import { once } from 'node:events';
import { connect, createServer } from 'node:tls';
import { pino } from 'pino';
import type { KeyPair } from '../../certs/source.js';

/** A logger whose messages a test can read. */
export function recordingLog() {
  const messages: string[] = [];
  return { messages, log: pino({}, { write: (line) => void messages.push(JSON.parse(line).msg) }) };
}

/** Serves the pair on loopback, and rejects unless a client that trusts `ca` accepts it for `servername`. */
export async function handshake({ cert, key }: KeyPair, ca: string, servername: string): Promise<void> {
  const server = createServer({ cert, key }).listen(0, '127.0.0.1');
  await once(server, 'listening');
  const socket = connect({ host: '127.0.0.1', port: server.address().port, ca, servername });
  try {
    await once(socket, 'secureConnect');
  } finally {
    socket.destroy();
    server.close();
  }
}

export const serialOf = ({ cert }: { cert: string }) => new X509Certificate(cert).serialNumber;
