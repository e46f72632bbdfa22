// Bundles the commands and their libraries into dist/. Loading them as a thousand modules takes longer than most
// commands do. An install then needs nothing else, which is why package.json has the libraries under devDependencies.
import { Buffer } from 'node:buffer';
import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { build } from 'esbuild';

const { outputFiles, metafile } = await build({
  entryPoints: { main: 'webhook/cli/main.ts', demo: 'webhook/cli/demo.ts', worker: 'webhook/chown/worker.ts' },
  outdir: 'dist/webhook/cli',
  bundle: true,
  // Each command loads only its own part, which keeps the chown sidecar small.
  splitting: true,
  format: 'esm',
  platform: 'node',
  target: 'node20.19',
  // The CommonJS libraries require Node's own modules.
  banner: {
    js: "import { createRequire as toRequire } from 'node:module'; const require = toRequire(import.meta.url);",
  },
  // The Kubernetes library reaches Node's own punycode, which prints a deprecation warning outside node_modules.
  alias: { punycode: 'punycode/punycode.js' },
  metafile: true,
  write: false,
});
const files = new Map(outputFiles.map(({ path, contents }) => [path, contents]));

// Each library's licence goes with its code, and its package.json lets a vulnerability scanner find it.
const libraries = Object.keys(metafile.inputs).flatMap(
  (input) => /^.*node_modules\/(@[^/]+\/)?[^/]+/.exec(input)?.[0] ?? [],
);
for (const folder of new Set(libraries)) {
  const { name, version, license } = JSON.parse(readFileSync(join(folder, 'package.json'), 'utf8'));
  const target = resolve('dist/third-party', `${name}@${version}`);
  files.set(join(target, 'package.json'), Buffer.from(JSON.stringify({ name, version, license })));
  for (const file of readdirSync(folder).filter((each) => /^(licen[cs]e|notice)/i.test(each)))
    files.set(join(target, file), readFileSync(join(folder, file)));
}

// An unchanged file is left alone, since another suite may be running it.
for (const [path, contents] of files) {
  if (existsSync(path) && readFileSync(path).equals(contents)) continue;
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, contents, { mode: path.endsWith('main.js') ? 0o755 : 0o644 });
}
for (const entry of readdirSync('dist', { recursive: true, withFileTypes: true })) {
  const path = resolve(entry.parentPath, entry.name);
  if (entry.isFile() && !files.has(path)) rmSync(path);
}
