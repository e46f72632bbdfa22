/* eslint-disable @typescript-eslint/no-require-imports, no-undef -- only a CommonJS preload reaches worker threads */
// Only root can give a file to any group. For other users, chown writes the group into a ledger, by inode, and stat
// reads it from there. A real chown to the group that the file has still moves its ctime and drops its setuid bit.
const fs = require('node:fs');

const entryOf = (inode) => `${process.env.GROUP_LEDGER}/${inode}`;

function groupOf(inode, realGroup) {
  return fs.existsSync(entryOf(inode)) ? Number(fs.readFileSync(entryOf(inode), 'utf8')) : realGroup;
}

for (const [change, look] of Object.entries({ chownSync: fs.statSync, lchownSync: fs.lstatSync })) {
  const original = fs[change];
  fs[change] = (path, owner, group) => {
    const { ino, gid } = look(path);
    original(path, owner, gid);
    const draft = entryOf(require('node:crypto').randomUUID());
    fs.writeFileSync(draft, String(group));
    fs.renameSync(draft, entryOf(ino));
  };
}

for (const look of ['statSync', 'lstatSync', 'fstatSync']) {
  const original = fs[look];
  fs[look] = (...args) => {
    const stats = original(...args);
    if (typeof stats?.gid === 'number' && process.env.GROUP_LEDGER) stats.gid = groupOf(stats.ino, stats.gid);
    return stats;
  };
}
require('node:module').syncBuiltinESMExports();

module.exports = { groupOf };
