import { mkdir, readdir, rename, rm, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import semver from 'semver';
import { valueAt } from '../../model/json.ts';
import { filesInArchive } from '../files/archive.ts';
import { inTemporaryFolder } from '../files/cache.ts';
import { writeInside } from '../files/confine.ts';
import { CHART_FILE } from '../files/detect-renderer.ts';
import { kindOfPath, readBytes } from '../files/files.ts';
import { commitOf, exportCommit, git } from '../git/commands.ts';
import { programPath, runProgram } from '../programs/run-program.ts';
import { InvalidSource } from '../result/result.ts';
import { readValue } from '../yaml/documents.ts';
import { repositoriesFile, repositoryAt } from './helm-repositories.ts';
import { bodyOf, get, isLoopback } from './http.ts';
import { digestOf, verifyPin, type Downloaded, type Pin } from './pin.ts';
import { pullArtifact } from './pull-artifact.ts';
import { cachePathOf, describeRemote, pinnedPathOf, whyNotFetched, type Remote, type RemoteChart } from './remote.ts';
import { isRange, newestTag } from './tags.ts';

const COMMIT = /^[0-9a-f]{7,64}$/;
/** `ext::` would run a command, and `file` would read another repository on this machine. */
const GIT_ENV = { GIT_ALLOW_PROTOCOL: 'https:http:ssh:git', GIT_TERMINAL_PROMPT: '0' };

/** Puts a remote source into the cache. One that is there is fetched again only if it can have moved. */
export async function download(remote: Remote): Promise<'fetched' | 'cached'> {
  const place = cachePathOf(remote);
  if (kindOfPath(place) && isFixed(remote)) return 'cached';
  await withDownload(remote, {}, async ({ path }) => {
    await rm(place, { recursive: true, force: true });
    await rename(path, place);
  });
  return 'fetched';
}

/** Puts what a pin names into the cache, or with no pin what the source is now, and returns the whole pin. */
export function downloadPinned(remote: Remote, pinned: Pin = {}): Promise<Pin> {
  return withDownload(remote, pinned, async ({ path, pin }) => {
    verifyPin(pin, pinned);
    const place = pinnedPathOf(remote, pin);
    // Another name for the same content, or another run, may have got there first.
    await rename(path, place).catch((error: unknown) => {
      if (!kindOfPath(place)) throw error;
    });
    return pin;
  });
}

/** Downloads into a folder of the cache, so that the result can be moved into place at once. */
async function withDownload<T>(remote: Remote, pin: Pin, keep: (downloaded: Downloaded) => Promise<T>): Promise<T> {
  const section = dirname(cachePathOf(remote));
  await mkdir(section, { recursive: true, mode: 0o700 });
  return inTemporaryFolder(async (folder) => keep(await fetchInto(folder, remote, pin)), section);
}

/** Like `download`, but a failure makes the source invalid. */
export async function downloadOrFail(remote: Remote): Promise<undefined> {
  try {
    await download(remote);
  } catch (error) {
    throw new InvalidSource('not-fetched', `${describeRemote(remote)} could not be fetched: ${whyNotFetched(error)}`);
  }
}

function isFixed(remote: Remote): boolean {
  if (remote.kind === 'file') return false;
  if (remote.kind === 'artifact' && remote.revision.includes(':')) return true;
  return remote.kind === 'chart'
    ? remote.digest !== undefined || semver.valid(remote.version) !== null
    : COMMIT.test(remote.revision) || semver.valid(remote.revision) !== null;
}

function fetchInto(folder: string, remote: Remote, pin: Pin): Promise<Downloaded> {
  switch (remote.kind) {
    case 'chart':
      return pullChart(folder, remote, pin);
    case 'git':
      return fetchCommit(folder, remote.url, pin.commit ?? remote.revision);
    case 'artifact':
      return pullArtifact(folder, remote.url, remote.revision, pin);
    case 'file':
      return fetchFile(folder, remote.url);
  }
}

async function pullChart(folder: string, chart: RemoteChart, pin: Pin): Promise<Downloaded> {
  const { url, name, plainHttp } = chart;
  const scheme = /^([\w+]+):\/\//.exec(url)?.[1] ?? 'oci';
  const version = pin.version ?? chart.version;
  const digest = chart.digest ?? (scheme === 'oci' ? pin.digest : undefined);
  // Helm hands any other scheme to a plugin.
  if (!['oci', 'http', 'https'].includes(scheme)) throw new Error('only http, https and oci repositories are fetched');
  if (!/^\w[\w./-]*$/.test(name)) throw new Error('that is not the name of a chart');
  if (digest && (scheme !== 'oci' || !/^sha\d+:[0-9a-f]+$/.test(digest)))
    throw new Error('that is not the digest of an OCI chart');
  const registry = url.replace('oci://', '').replace(/\/+$/, '');
  const isPlain = plainHttp || isLoopback(registry);
  // Helm uses the credentials and certificates of an added repository only if it is asked for by name.
  const added = scheme === 'oci' ? undefined : repositoryAt(url);
  const where =
    scheme === 'oci'
      ? [...(isPlain ? ['--plain-http'] : []), '--', `oci://${registry}/${name}${digest ? `@${digest}` : ''}`]
      : added
        ? ['--', `${added.name}/${name}`]
        : [`--repo=${url}`, '--', name];
  const pinned = version && !digest ? [`--version=${version}`] : [];
  const [packed, path] = [join(folder, 'packed'), join(folder, 'chart')];
  await mkdir(packed);
  const env = {
    HELM_CACHE_HOME: join(folder, 'helm'),
    HELM_REPOSITORY_CACHE: join(folder, 'helm', 'repository'),
    // With --repo, Helm would look for the index of every added repository in that empty cache.
    HELM_REPOSITORY_CONFIG: added ? repositoriesFile() : join(folder, 'repositories.yaml'),
  };
  const options = { cwd: packed, env, withStderr: true };
  if (added) await runProgram(programPath('helm'), ['repo', 'update', '--', added.name], options);
  const said = await runProgram(programPath('helm'), ['pull', ...pinned, ...where], options);
  const archive = join(packed, (await readdir(packed))[0] ?? name);
  for (const [file, content] of await filesInArchive(archive, 'its archive')) writeInside(path, file, content);
  const found = valueAt(readValue(join(path, CHART_FILE)), 'version');
  if (typeof found !== 'string' && typeof found !== 'number') throw new Error('the archive holds no chart');
  // Helm verifies what it pulls by a digest. It tells the digest of a tag only in its output.
  const pulled =
    scheme === 'oci' ? (digest ?? /^Digest: (\S+)/m.exec(said.toString())?.[1]) : digestOf(readBytes(archive));
  if (!pulled) throw new Error('Helm did not tell its digest');
  return { path, pin: { version: String(found), digest: pulled } };
}

async function fetchCommit(folder: string, url: string, revision: string): Promise<Downloaded> {
  if (url.startsWith('-') || /^[-+]|:/.test(revision)) throw new Error('that is not a repository and a revision');
  const [store, files] = [join(folder, 'store'), join(folder, 'files')];
  const run = async (...args: string[]): Promise<string> =>
    (await git(store, args, { cwd: folder, env: GIT_ENV })).toString();
  await run('init', '--quiet', '--bare', '--template=');
  let ref = revision;
  if (isRange(revision)) {
    const tags = (await run('ls-remote', '--tags', '--refs', '--', url)).match(/(?<=refs\/tags\/)\S+/g) ?? [];
    ref = `refs/tags/${newestTag(tags, revision)}`;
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
  return { path: files, pin: { commit } };
}

async function fetchFile(folder: string, url: string): Promise<Downloaded> {
  const [path, content] = [join(folder, 'file'), await bodyOf(await get(url))];
  await writeFile(path, content);
  return { path, pin: { digest: digestOf(content) } };
}
