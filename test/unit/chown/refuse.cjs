/* eslint-disable @typescript-eslint/no-require-imports, no-undef -- only a CommonJS preload reaches worker threads */
const fs = require('node:fs');

const { chmodSync } = fs;
fs.chmodSync = (path, mode) => {
  if (!fs.readlinkSync(path).endsWith(`/${process.env.REFUSED_NAME}`)) return chmodSync(path, mode);
  throw Object.assign(new Error(`EPERM: operation not permitted, chmod '${path}'`), { code: 'EPERM' });
};
require('node:module').syncBuiltinESMExports();
