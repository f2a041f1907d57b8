import { spawnSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { delimiter, join } from 'node:path';

const NAMES = ['chromium', 'chromium-browser', 'google-chrome', 'google-chrome-stable'];
const ELSEWHERE = [
  '/Applications/Chromium.app/Contents/MacOS/Chromium',
  '/Applications/Google Chrome.app/Contents/MacOS/Google Chrome',
];

/** Installs Debian's Chromium, when run as root. */
export function installBrowserIfMissing(): void {
  if (!look()) install();
}

/** The path of a browser, from CHROME_BIN or PATH. */
export function findBrowser(): string {
  const found = look();
  if (found) return found;
  throw new Error(
    'The tests of the page need Chromium or Chrome, and none was found. Install one (on Debian: ' +
      '`sudo apt-get install chromium fonts-liberation`), and put it on PATH or name it in CHROME_BIN.',
  );
}

function look(): string | undefined {
  const folders = (process.env.PATH ?? '').split(delimiter);
  const onPath = NAMES.flatMap((name) => folders.map((folder) => join(folder, name)));
  return [process.env.CHROME_BIN ?? '', ...onPath, ...ELSEWHERE].find((path) => existsSync(path));
}

function install(): boolean {
  if (process.getuid?.() !== 0) return false;
  const apt = (...args: string[]) =>
    spawnSync('apt-get', ['-qq', '-o', 'DPkg::Lock::Timeout=300', ...args], {
      stdio: ['ignore', 'ignore', 2],
      env: { ...process.env, DEBIAN_FRONTEND: 'noninteractive' },
    }).status === 0;
  console.error('Installing chromium with apt-get');
  // The install may work even if some package lists could not be refreshed.
  apt('update');
  return apt('install', '--yes', '--no-install-recommends', 'chromium', 'fonts-liberation');
}
