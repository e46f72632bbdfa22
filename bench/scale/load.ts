// A closed-loop client on bare TLS sockets. Node's HTTP client would cost more per request than the server under test.
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { connect } from 'node:tls';
import { times } from '../../test/support/objects.js';

const CONNECTIONS = 16;
const CLOCK_TICKS_PER_SECOND = 100;

export const quantile = (values, q) =>
  Float64Array.from(values).sort()[Math.min(Math.floor(values.length * q), values.length - 1)];
export const median = (values) => quantile(values, 0.5);

export const encode = (requests) =>
  requests.map(({ path, body }) =>
    Buffer.from(
      `POST ${path} HTTP/1.1\r\nHost: bench\r\nContent-Type: application/json\r\nContent-Length: ${Buffer.byteLength(body)}\r\n\r\n${body}`,
    ),
  );

function cpuSeconds({ pid }) {
  const [user, system] = readFileSync(`/proc/${pid}/stat`, 'utf8').split(' ').slice(13, 15);
  return (Number(user) + Number(system)) / CLOCK_TICKS_PER_SECOND;
}

/** `field` is VmHWM for the peak, VmRSS for now. */
export const memoryMiB = ({ pid }, field) =>
  Number(new RegExp(`${field}:\\s*(\\d+)`).exec(readFileSync(`/proc/${pid}/status`, 'utf8'))[1]) / 1024;

/** Sends the requests round and round, on 16 connections, until `until` settles. */
export async function runLoad(server, requests, until) {
  const address = { host: '127.0.0.1', port: Number(new URL(server.url).port), ca: server.caBundle };
  const sockets = times(CONNECTIONS, () => connect(address).setNoDelay());
  await Promise.all(sockets.map((socket) => once(socket, 'secureConnect')));
  const latencies = [];
  let [next, unchecked, isDone] = [0, 0, false];
  const [started, cpuBefore] = [performance.now(), cpuSeconds(server.child)];

  const drive = (socket) =>
    new Promise((resolve, reject) => {
      let sent, answer;
      const send = () => {
        [sent, answer] = [performance.now(), ''];
        socket.write(requests[next++ % requests.length]);
      };
      socket.on('error', reject).on('data', (chunk) => {
        answer += chunk.toString('latin1');
        const headersEnd = answer.indexOf('\r\n\r\n');
        if (headersEnd < 0 || answer.length < headersEnd + 4 + Number(/content-length: (\d+)/i.exec(answer)[1])) return;
        if (!answer.startsWith('HTTP/1.1 200')) reject(new Error(answer));
        latencies.push(performance.now() - sent);
        if (answer.includes('"unchecked"')) unchecked++;
        if (isDone) resolve(socket.destroy());
        else send();
      });
      send();
    });
  await Promise.all([...sockets.map(drive), until().finally(() => (isDone = true))]);

  const seconds = (performance.now() - started) / 1000;
  const cpuMicros = ((cpuSeconds(server.child) - cpuBefore) * 1e6) / latencies.length;
  return { perSecond: latencies.length / seconds, p99: quantile(latencies, 0.99), cpuMicros, seconds, unchecked };
}

/** Runs each contender in turn, round after round, and drops the first round as a warm-up. */
export async function alternate(rounds, contenders) {
  const results = [];
  for (let round = 0; round <= rounds; round++) {
    const row = {};
    for (const [name, run] of Object.entries(contenders)) row[name] = await run();
    if (round > 0) results.push(row);
  }
  return results;
}

/** The median over rounds, with the range. */
export function spread(rounds, figure, digits = 2) {
  const values = rounds.map(figure);
  const [middle, low, high] = [median(values), Math.min(...values), Math.max(...values)].map((n) => n.toFixed(digits));
  return `${middle} (${low} to ${high})`;
}

export const print = (label, value) => console.log(`  ${label.padEnd(58)} ${value}`);
