// The node's own PostgreSQL, from Debian's postgresql package, run in a pod through hostPath mounts.
import fs from 'node:fs';
import { until } from './ownership-pods.js';

const VERSIONS = '/usr/lib/postgresql';
const FROM_THE_NODE = ['/usr', '/lib', '/lib64', '/etc/passwd'];

function program(name) {
  if (!fs.existsSync(VERSIONS)) throw new Error("this test needs Debian's postgresql package");
  return `${VERSIONS}/${fs.readdirSync(VERSIONS)[0]}/bin/${name}`;
}

/** Like the usual images, it narrows its data folder and key once, when the container starts. */
export function postgresPod(makePod, group) {
  const script = `
    chmod 00700 /data
    if ! test -e /data/PG_VERSION; then
      ${program('initdb')} --no-sync --no-locale --username postgres /data
      /usr/bin/openssl req -x509 -config /dev/null -newkey rsa:2048 -nodes -subj /CN=db -keyout /data/server.key -out /data/server.crt
    fi
    chmod 0600 /data/server.key
    rm -f /data/postmaster.pid
    while true; do ${program('postgres')} -D /data -c ssl=on -c fsync=off -c unix_socket_directories=; done`;
  const paths = FROM_THE_NODE.filter((path) => fs.existsSync(path));
  return makePod('postgres', group, {
    script,
    volumes: paths.map((path, index) => ({ name: `node${index}`, hostPath: { path } })),
    mounts: paths.map((path, index) => ({ name: `node${index}`, mountPath: path, readOnly: true })),
  });
}

export async function sql(pods, statement) {
  const server = '-h 127.0.0.1 -U postgres';
  await until('PostgreSQL', () => pods.exec('postgres', `${program('pg_isready')} ${server}`).catch(() => false));
  return (await pods.exec('postgres', `${program('psql')} ${server} -qAt -c '${statement}'`)).trim();
}

export async function restartPostgres(pods) {
  const started = () => sql(pods, 'select pg_postmaster_start_time()').catch(() => undefined);
  const before = await started();
  await pods.exec('postgres', `${program('pg_ctl')} -D /data -m fast --no-wait stop`);
  await until('PostgreSQL to restart', async () => ![before, undefined].includes(await started()));
}
