import { once } from 'node:events';
import { IncomingMessage, ServerResponse, type Server, type ServerOptions } from 'node:http';
import https from 'node:https';
import type { AddressInfo } from 'node:net';
import type { Express } from 'express';
import { messageOf } from '../util.js';

const TIMEOUTS = {
  // Longer than the API server's 90 s idle timeout. If this side closed first, a review could be lost.
  keepAliveTimeout: 120_000,
  // The longest that the API server waits for any webhook.
  requestTimeout: 30_000,
  headersTimeout: 30_000,
};
const CLOSE_TIMEOUT_MS = 5_000;

export interface KeyPair {
  cert: string;
  key: string;
}

/** The HTTPS server. It reloads certificates while it runs, and drains its connections before it closes. */
export class WebhookListener {
  readonly server: https.Server;
  private isDraining = false;

  constructor(app: Express) {
    this.server = https.createServer({ ...TIMEOUTS, ...messageClassesOf(app) }, (req, res) => {
      if (this.isDraining) res.setHeader('Connection', 'close');
      app(req, res);
    });
  }

  useKeyPair({ cert, key }: KeyPair): void {
    this.server.setSecureContext({ cert, key });
  }

  /** From now on each answer ends its connection, so that the API server's next one goes to another replica. */
  drain(): void {
    this.isDraining = true;
  }
}

/**
 * Express changes the prototype of every request and response, which takes V8 off its fast paths for all that follows.
 * With these classes the objects are created with that prototype, and the change does nothing.
 */
function messageClassesOf(app: Express): Pick<ServerOptions, 'IncomingMessage' | 'ServerResponse'> {
  class Request extends IncomingMessage {}
  class Response<R extends IncomingMessage> extends ServerResponse<R> {}
  app.request = Object.setPrototypeOf(Request.prototype, app.request) as Express['request'];
  app.response = Object.setPrototypeOf(Response.prototype, app.response) as Express['response'];
  return { IncomingMessage: Request, ServerResponse: Response };
}

/** Resolves to the port, which the system chooses if `port` is 0. */
export async function listen(server: Server, port: number, host: string | undefined, flag: string): Promise<number> {
  try {
    await once(server.listen(port, host), 'listening');
  } catch (cause) {
    throw new Error(`${messageOf(cause)}; choose another address with --host or ${flag}`, { cause });
  }
  return (server.address() as AddressInfo).port;
}

/** Lets the requests under way finish, for a while. */
export async function close(server: Server): Promise<void> {
  const timer = setTimeout(() => server.closeAllConnections(), CLOSE_TIMEOUT_MS);
  await new Promise((resolve) => server.close(resolve));
  clearTimeout(timer);
}
