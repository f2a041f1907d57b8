// Runs when npm packs the project or installs it from git, after the build.
import { existsSync, mkdirSync, realpathSync, rmSync } from 'node:fs';
import { basename, join } from 'node:path';

// For `npm install -g GIT-URL`, npm links its temporary clone into the global folder by mistake, unpacks the package
// through that link, and deletes the clone. The link is in place by the last time that this script runs.
const { npm_config_global_prefix: prefix = '', _PACOTE_NO_PREPARE_: isNested } = process.env;
const installed = join(prefix, 'lib/node_modules/tideway');
const isClone = basename(process.cwd()).startsWith('git-clone');
if (isClone && !isNested && existsSync(installed) && realpathSync(installed) === process.cwd()) {
  rmSync(installed);
  mkdirSync(installed);
}
