import { BlockList, isIP } from 'node:net';

/** Go never sends these through a proxy from the environment. */
const LOOPBACK = ['127.0.0.0/8', '::1'];

/**
 * The kubeconfig's proxy, or else the environment's, by Go's rules. The npm libraries for this do not support CIDR
 * ranges in NO_PROXY, which is how clusters exempt their API server.
 */
export function proxyFor(server: URL, stated?: string, env: NodeJS.ProcessEnv = process.env): string | undefined {
  if (stated !== undefined) return checked(stated, 'proxy-url');
  const read = (name: string): string => env[name] || env[name.toLowerCase()] || '';
  const isSecure = server.protocol === 'https:';
  const variable = isSecure ? 'HTTPS_PROXY' : 'HTTP_PROXY';
  const [proxy, host] = [read(variable), server.hostname.replace(/^\[|\]$/g, '')];
  const port = server.port || (isSecure ? '443' : '80');
  const exemptions = [...LOOPBACK, ...read('NO_PROXY').toLowerCase().split(',')];
  if (!proxy || host === 'localhost' || exemptions.some((entry) => covers(entry.trim(), host, port))) return undefined;
  return checked(proxy.includes('://') ? proxy : `http://${proxy}`, variable);
}

/** The error leaves the value out, since it may hold a password. */
function checked(proxy: string, setting: string): string {
  if (!/^(https?|socks5h?):/.test(proxy) || !URL.canParse(proxy)) {
    throw new Error(`${setting} must be a URL that starts with http://, https:// or socks5://`);
  }
  // Go lets a SOCKS proxy resolve the name, which the library does only under this scheme.
  return proxy.replace(/^socks5:/, 'socks5h:');
}

function covers(entry: string, host: string, port: string): boolean {
  if (entry === '*') return true;
  const [, name = entry, onlyPort = port] = /^\[(.+)\]:(\d+)$/.exec(entry) ?? /^([^:]+):(\d+)$/.exec(entry) ?? [];
  if (!name || onlyPort !== port) return false;
  if (isIP(host)) return isInRange(host, name);
  const domain = name.replace(/^\*\./, '.');
  return domain.startsWith('.') ? host.endsWith(domain) : `.${host}`.endsWith(`.${domain}`);
}

/** A single address is a range too. Like Go, this skips an entry that it cannot parse. */
function isInRange(address: string, range: string): boolean {
  const [family, width] = isIP(address) === 6 ? (['ipv6', 128] as const) : (['ipv4', 32] as const);
  const [, network = '', bits = width] = /^([^/]+)(?:\/(\d+))?$/.exec(range) ?? [];
  if (isIP(network) !== isIP(address) || Number(bits) > width) return false;
  const list = new BlockList();
  list.addSubnet(network, Number(bits), family);
  return list.check(address, family);
}
