import { mkdir, readdir, rename, rm, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import semver from 'semver';
import { messageOf } from '../../model/problem.ts';
import { inTemporaryFolder } from '../files/cache.ts';
import { kindOfPath, readStream } from '../files/files.ts';
import { commitOf, exportCommit, git } from '../git/commands.ts';
import { programPath, runProgram } from '../programs/run-program.ts';
import { InvalidSource } from '../result/result.ts';
import { cachePathOf, describeRemote, type Remote, type RemoteChart } from './remote.ts';

const LONGEST_DOWNLOAD = 120_000;
const COMMIT = /^[0-9a-f]{7,64}$/;
/** `ext::` would run a command, and `file` would read another repository on this machine. */
const GIT_ENV = { GIT_ALLOW_PROTOCOL: 'https:http:ssh:git', GIT_TERMINAL_PROMPT: '0' };

/** Puts a remote source into the cache. One that is there is fetched again only if it can have moved. */
export async function download(remote: Remote): Promise<'fetched' | 'cached'> {
  const place = cachePathOf(remote);
  if (kindOfPath(place) && isFixed(remote)) return 'cached';
  await mkdir(dirname(place), { recursive: true, mode: 0o700 });
  await inTemporaryFolder(async (folder) => {
    const result = await fetchInto(folder, remote);
    await rm(place, { recursive: true, force: true });
    await rename(result, place);
  }, dirname(place));
  return 'fetched';
}

/** Like `download`, but a failure makes the source invalid. */
export async function downloadOrFail(remote: Remote): Promise<void> {
  try {
    await download(remote);
  } catch (error) {
    throw new InvalidSource('not-fetched', `${describeRemote(remote)} could not be fetched: ${whyNotFetched(error)}`);
  }
}

export function whyNotFetched(error: unknown): string {
  return messageOf(error instanceof Error && error.cause ? error.cause : error);
}

function isFixed(remote: Remote): boolean {
  if (remote.kind === 'file') return false;
  return remote.kind === 'chart'
    ? remote.digest !== undefined || semver.valid(remote.version) !== null
    : COMMIT.test(remote.revision) || semver.valid(remote.revision) !== null;
}

function fetchInto(folder: string, remote: Remote): Promise<string> {
  if (remote.kind === 'chart') return pullChart(folder, remote);
  return remote.kind === 'git' ? fetchCommit(folder, remote.url, remote.revision) : fetchFile(folder, remote.url);
}

async function pullChart(folder: string, { url, name, version, digest, plainHttp }: RemoteChart): Promise<string> {
  const scheme = /^([\w+]+):\/\//.exec(url)?.[1] ?? 'oci';
  // Helm hands any other scheme to a plugin.
  if (!['oci', 'http', 'https'].includes(scheme)) throw new Error('only http, https and oci repositories are fetched');
  if (!/^\w[\w./-]*$/.test(name)) throw new Error('that is not the name of a chart');
  if (digest && (scheme !== 'oci' || !/^sha\d+:[0-9a-f]+$/.test(digest)))
    throw new Error('that is not the digest of an OCI chart');
  const registry = url.replace('oci://', '').replace(/\/+$/, '');
  const isPlain = plainHttp || /^(localhost|127\.0\.0\.1|\[::1\])[:/]/.test(registry);
  const where =
    scheme === 'oci'
      ? [...(isPlain ? ['--plain-http'] : []), '--', `oci://${registry}/${name}${digest ? `@${digest}` : ''}`]
      : [`--repo=${url}`, '--', name];
  const pinned = version && !digest ? [`--version=${version}`] : [];
  const args = ['pull', '--untar', '--untardir=chart', ...pinned, ...where];
  await runProgram(programPath('helm'), args, { cwd: folder, env: { HELM_CACHE_HOME: join(folder, 'helm') } });
  const unpacked = (await readdir(join(folder, 'chart'))).map((entry) => join(folder, 'chart', entry));
  const chart = unpacked.find((path) => kindOfPath(join(path, 'Chart.yaml')));
  if (!chart) throw new Error('the archive holds no chart');
  return chart;
}

async function fetchCommit(folder: string, url: string, revision: string): Promise<string> {
  if (url.startsWith('-') || /^[-+]|:/.test(revision)) throw new Error('that is not a repository and a revision');
  const [store, files] = [join(folder, 'store'), join(folder, 'files')];
  const run = async (...args: string[]): Promise<string> =>
    (await git(store, args, { cwd: folder, env: GIT_ENV })).toString();
  await run('init', '--quiet', '--bare', '--template=');
  let ref = revision;
  if (/[*^~<>=\s]|\.x\b/.test(revision)) {
    const tags = (await run('ls-remote', '--tags', '--refs', '--', url)).match(/(?<=refs\/tags\/)\S+/g) ?? [];
    const tag = semver.maxSatisfying(tags, revision);
    if (!tag) throw new Error('no tag is in that range');
    ref = `refs/tags/${tag}`;
  }
  try {
    await run('fetch', '--quiet', '--depth=1', '--', url, ref);
    ref = 'FETCH_HEAD';
  } catch {
    // A server gives no commit by a short name, some give none by its full name, and a static one no shallow history.
    await run('fetch', '--quiet', '--tags', '--', url, COMMIT.test(ref) ? '+refs/heads/*:refs/heads/*' : ref);
    if (!COMMIT.test(ref)) ref = 'FETCH_HEAD';
  }
  const commit = await commitOf(store, ref);
  if (!commit) throw new Error('the repository has no such revision');
  await mkdir(files);
  await exportCommit(store, commit, files);
  return files;
}

async function fetchFile(folder: string, url: string): Promise<string> {
  const response = await fetch(url, { signal: AbortSignal.timeout(LONGEST_DOWNLOAD) });
  if (!response.ok || !response.body) throw new Error(`the server answered ${response.status}`);
  await writeFile(join(folder, 'file'), await readStream(response.body, 'it is too large'));
  return join(folder, 'file');
}
