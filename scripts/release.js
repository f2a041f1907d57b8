// Writes everything that a release publishes. One commit, Node.js version and pair of flags always give the same bytes.
import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { copyFileSync, mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import { writeArchive } from './release/archive.js';
import { chartFiles } from './release/chart.js';
import { krewManifest } from './release/krew.js';

const OUT = 'release';
const manifest = JSON.parse(readFileSync('package.json', 'utf8'));
const { version } = manifest;
const { repository, image } = parseArgs({
  options: { repository: { type: 'string', default: 'OWNER/tideway' }, image: { type: 'string', default: 'tideway' } },
}).values;
const read = (...paths) => Object.fromEntries(paths.map((path) => [path, readFileSync(path)]));
const sha256 = (name) =>
  createHash('sha256')
    .update(readFileSync(join(OUT, name)))
    .digest('hex');

rmSync(OUT, { recursive: true, force: true });
mkdirSync(OUT);
// npm builds dist/ and lists the package's files. Its own archive would have their modes, which follow the umask.
const listing = execFileSync('npm', ['pack', '--dry-run', '--json'], { stdio: ['ignore', 'pipe', 'inherit'] });
const [{ files }] = Object.values(JSON.parse(listing));
const tarball = `tideway-${version}.tgz`;
writeArchive(join(OUT, tarball), 'package', read(...files.map(({ path }) => path)));

const action = read('action.yml', 'LICENSE', 'dist/tideway.cjs', 'dist/THIRD-PARTY-LICENCES.txt');
writeArchive(join(OUT, `tideway-action-${version}.tgz`), 'action', action);
writeArchive(join(OUT, `tideway-chart-${version}.tgz`), 'tideway', chartFiles(manifest, image));
writeFileSync(join(OUT, 'tideway.yaml'), krewManifest(manifest, repository, tarball, sha256(tarball)));
copyFileSync('dist/tideway.cdx.json', join(OUT, 'tideway.cdx.json'));

const sums = readdirSync(OUT)
  .sort()
  .map((name) => `${sha256(name)}  ${name}\n`);
writeFileSync(join(OUT, 'SHA256SUMS'), sums.join(''));
process.stdout.write(sums.join(''));
