import https from 'node:https';
import { text } from 'node:stream/consumers';

/** Posts a body over a connection of `agent`, which also holds the CA. */
export function postJson(agent, url, body): Promise<{ status: number; headers: object; text: string }> {
  return new Promise((resolve, reject) => {
    const options = { agent, method: 'POST', headers: { 'content-type': 'application/json' } };
    https
      .request(url, options, (response) => {
        const { statusCode: status, headers } = response;
        text(response).then((text) => resolve({ status, headers, text }), reject);
      })
      .on('error', reject)
      .end(typeof body === 'string' ? body : JSON.stringify(body));
  });
}

export const agentFor = ({ caBundle }, options = {}) => new https.Agent({ keepAlive: true, ca: caBundle, ...options });
