import { execFile } from 'node:child_process';
import { cpSync, existsSync, symlinkSync, utimesSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { promisify } from 'node:util';

const run = promisify(execFile);

/** Makes today's files a repository of their own in the folder, and builds its release under that umask. */
export async function buildReleaseIn(cwd: string, umask: string): Promise<void> {
  const { stdout } = await run('git', ['ls-files', '-z', '--cached', '--others', '--exclude-standard']);
  for (const file of stdout.split('\0').filter(existsSync)) cpSync(file, join(cwd, file));
  const identity = ['-c', 'user.name=test', '-c', 'user.email=test@example.com'];
  for (const args of [['init'], ['add', '.'], [...identity, 'commit', '-m', 'test']]) await run('git', args, { cwd });
  symlinkSync(resolve('node_modules'), join(cwd, 'node_modules'));
  // Or the build would install afresh, through that link.
  utimesSync(join(cwd, 'package-lock.json'), 0, 0);
  await run('sh', ['-c', `umask ${umask} && npm run release -- --repository example/tideway`], { cwd });
}
