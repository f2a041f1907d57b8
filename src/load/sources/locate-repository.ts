import { homedir } from 'node:os';
import { basename, dirname, join, posix, resolve } from 'node:path';
import { adviseFlags } from '../../model/advice.ts';
import { distinct } from '../../model/collections.ts';
import type { Defect } from '../../model/defect.ts';
import type { Manifest } from '../../model/object.ts';
import type { LoadContext } from '../context/load-context.ts';
import { cacheFolder } from '../files/cache.ts';
import { joinConfined } from '../files/confine.ts';
import { ancestorsOf, checkoutOf, folderAt, isInside, kindOfPath } from '../files/files.ts';
import { missingPath } from '../context/missing-path.ts';
import { originalOf } from '../git/base-revision.ts';
import { commitOf, tryGit } from '../git/commands.ts';
import { canonicalUrl, describeRemote, mappedFolder } from '../remote/remote.ts';
import { UnreadSource } from '../result/result.ts';
import { filesAt } from './read-folder.ts';
import type { ParentStack, Repository } from './source.ts';

interface GitAddress {
  /** Empty where the input does not say. */
  readonly url: string;
  readonly revision: string;
  /** A path that the repository must contain. */
  readonly path: string;
  /** The name of a Flux source. It tells apart those that are not in the input. */
  readonly name?: string;
  /** An artifact, which git cannot fetch. */
  readonly isArtifact?: boolean;
}

/** Finds the repository of a source: as tideway.yaml maps it, among the user's files, or in the cache. */
export async function locate(address: GitAddress, owner: Manifest, parent: ParentStack): Promise<Repository> {
  const { context } = parent;
  const [url, revision] = [canonicalUrl(address.url), address.revision || 'HEAD'];
  const remote = { kind: 'git', url: address.url, revision } as const;
  const mapped = mappedFolder(remote, context.config);
  if (mapped) return { url, revision, path: mapped };
  const same = url && parent.repositories.find((other) => other.url === url && other.revision === revision);
  if (same && (same.isOwn || kindOfPath(join(same.path, address.path)))) return same;

  const { checkout, path, isOwn, mayBeOther, isOtherRepository, isTop } = await searchLocally(address, owner, parent);
  if (path && (address.isArtifact || (await isAt(revision, checkout, context))))
    return { url, revision, path, isOwn, mayBeOther, name: address.name };

  const defect = path || isOtherRepository || isTop ? undefined : absentFrom(address.path, parent);
  if (url === '' || (isOwn && !path && (await isAt(revision, checkout, context)))) {
    throw new UnreadSource(
      'source-missing',
      `its path ${address.path} was not found${(context.options.advise ?? adviseFlags)({ code: 'root' })}`,
      defect && { ...defect, repository: isOwn ? undefined : repositoryKey({ ...address, url, revision }) },
    );
  }
  // If other sources of this URL are found among the user's files, this one has a wrong path.
  const ifLocal = defect && { ...defect, repository: repositoryKey({ ...address, url, revision }) };
  const isPulled = address.url.startsWith('oci://') && !context.options.live;
  if (address.isArtifact && !isPulled) {
    throw new UnreadSource(
      'not-fetched',
      `${describeRemote(remote)} is not a git repository that can be fetched; give its folder under \`repositories\` in tideway.yaml`,
      ifLocal,
    );
  }
  try {
    const artifact = { kind: 'artifact', url: address.url, revision: address.revision || 'latest' } as const;
    return { url, revision, path: await context.localPathOf(isPulled ? artifact : remote) };
  } catch (error) {
    if (!(error instanceof UnreadSource)) throw error;
    if (!path) throw Object.assign(error, { defect: ifLocal });
    const pinned = new UnreadSource(
      'other-revision',
      `it is pinned to a revision other than the local one: ${error.message}`,
    );
    // The local files at that path still belong to the source, and are not loose objects.
    if (!isTop) for (const file of filesAt(joinConfined(path, address.path))) pinned.files.add(file);
    throw pinned;
  }
}

/** What the user's own files say of a source, whatever their revision. */
interface LocalSearch extends Pick<Repository, 'isOwn' | 'mayBeOther'> {
  readonly checkout: string | undefined;
  /** The folder that stands for the repository, if one does. */
  readonly path: string | undefined;
  /** The source is known not to be among those files. */
  readonly isOtherRepository: boolean;
  /** The source is the top folder of its repository. */
  readonly isTop: boolean;
}

async function searchLocally(address: GitAddress, owner: Manifest, parent: ParentStack): Promise<LocalSearch> {
  const { context } = parent;
  const url = canonicalUrl(address.url);
  const checkout = checkoutOf(originalOf(parent.start, context.copy));
  const urls = await urlsOf(checkout, context);
  const isOwn =
    address.isArtifact && !context.options.live ? urls.some((own) => isPushedFrom(url, own)) : urls.includes(url);
  // A fork or mirror has a different URL from the one in its manifests, so `check` accepts a matching path. A deploy
  // does not: it fetches the other URL, unless --root or tideway.yaml says otherwise.
  const isForeign =
    context.options.live !== undefined && urls.length > 0 && !context.options.root && !address.isArtifact;
  const isOtherRepository = !isOwn && url !== '' && (isForeign || parent.repositories.some((other) => other.isOwn));
  const isTop = posix.join('/', address.path, '.') === '/';
  // Every repository has a top folder, so that path is no sign. With no remote to compare, only a first source is taken.
  const isFirst = parent.repositories.every((other) => other.url === url);
  const isNamed = !address.isArtifact || !checkout || url.split('/').includes(basename(checkout).toLowerCase());
  const mayBeTop = isOwn || url === '' || (urls.length === 0 && isFirst && isNamed);
  const path =
    isOtherRepository || (isTop && !mayBeTop) ? undefined : localRoot(isTop ? '' : address.path, isOwn, owner, parent);
  return { checkout, path, isOwn, mayBeOther: !isOwn && urls.length > 0, isOtherRepository, isTop };
}

/** Whether an artifact has the name of a git repository, as `ghcr.io/acme/fleet/manifests` has of `github.com/acme/fleet`. */
function isPushedFrom(artifact: string, repository: string): boolean {
  const nameOf = (url: string): string => url.replace(/^[^/]*/, '').replace(/[/-]manifests(?=\/|$)/g, '');
  return nameOf(artifact) === nameOf(repository);
}

/** Returns a source's folder, or its one file. */
export function pathIn(repository: Repository, path: string): string {
  const found = joinConfined(repository.path, path).replace(/(?<=.)[\\/]+$/, '');
  if (kindOfPath(found)) return found;
  throw new UnreadSource(
    'source-missing',
    `its repository has no ${path}; correct the path, or give the right folder under \`repositories\` in tideway.yaml`,
    // A branch may have gained the path since it was fetched.
    isInside(cacheFolder(), repository.path) && !PINNED.test(repository.revision)
      ? undefined
      : missingPath(path, { path: found, repository: repository.path }),
  );
}

export function repositoryKey({ url, revision, name }: Omit<Repository, 'path'>): string {
  return `${url || name}@${MAIN_LINES.has(revision) ? '' : revision}`;
}

/** Describes a path that no local folder has, with a like one from the nearest folder that has such. */
function absentFrom(path: string, { context, start }: ParentStack): Defect {
  const { root, paths } = context.options;
  const tops = [checkoutOf(start) ?? context.base, ...paths.map((given) => resolve(context.base, given))];
  const mayBeRoot = (folder: string): boolean => folder === start || tops.some((top) => isInside(top, folder));
  const folders = root ? [resolve(context.base, root)] : ancestorsOf(start).filter(mayBeRoot);
  const defects = folders.map((repository) => missingPath(path, { path: join(repository, path), repository }));
  return defects.find(({ meant }) => meant) ?? defects[0]!;
}

/** `--root`, or else the nearest folder, from the declaring file upwards, that has the path. */
function localRoot(path: string, isOwn: boolean, owner: Manifest, { context, start }: ParentStack): string | undefined {
  const { root, confined, paths } = context.options;
  const top = checkoutOf(start);
  const leadsUp = /^\.\.(\/|$)/.test(posix.join('.', path));
  const hasPath = (folder: string): boolean => kindOfPath(join(folder, path)) !== undefined || leadsUp;
  if (root) return [confined ? context.base : resolve(root)].find(hasPath);
  if (isOwn && top && hasPath(top)) return top;
  if (path === '') {
    const given = paths
      .map((other) => folderAt(resolve(context.base, other)))
      .find((folder) => isInside(folder, start));
    return top && given && isInside(given, top) ? top : (given ?? start);
  }
  const file = context.pathOf(owner);
  const isLocal = file !== undefined && !isInside(cacheFolder(), file) && checkoutOf(file) === top;
  const folders = distinct([...(isLocal ? ancestorsOf(dirname(file)) : []), ...ancestorsOf(start)]);
  // Outside a checkout, the search stops before the home folder and the file system's root.
  const mayBeRoot = (folder: string): boolean =>
    top ? isInside(top, folder) : folder === start || (folder !== dirname(folder) && !isInside(folder, homedir()));
  return folders.filter(mayBeRoot).find(hasPath);
}

const MAIN_LINES = new Set(['', 'HEAD', 'main', 'master']);
const PINNED = /^([0-9a-f]{7,64}$|v?\d+(\.|$)|refs\/tags\/)|[*^~<>=]/;

async function urlsOf(checkout: string | undefined, context: LoadContext): Promise<string[]> {
  const listed =
    checkout && (await askGit(checkout, context, 'config', '--local', '--get-regexp', String.raw`^remote\..*\.url$`));
  const urls = listed?.split('\n').map((line) => line.slice(line.indexOf(' ') + 1)) ?? [];
  // A clone of a folder says nothing of where the repository is served.
  return urls.filter((url) => !/^(file:|[./]|\w:\\)/.test(url)).map(canonicalUrl);
}

/** Whether the local files can be used for a revision: it is their commit or branch, or the default branch. */
async function isAt(revision: string, checkout: string | undefined, context: LoadContext): Promise<boolean> {
  const branch = revision.replace(/^refs\/heads\//, '');
  if (MAIN_LINES.has(branch)) return true;
  if (!checkout) return !PINNED.test(revision);
  const origin = `origin/${branch}`;
  if ((await askGit(checkout, context, 'symbolic-ref', '--short', 'refs/remotes/origin/HEAD')) === origin) return true;
  const [head, ...named] = await Promise.all(
    ['HEAD', revision, origin].map((ref) =>
      context.once(['commit', checkout, ref], () => commitOf(join(checkout, '.git'), ref)),
    ),
  );
  return head === undefined ? !PINNED.test(revision) : named.includes(head);
}

function askGit(checkout: string, context: LoadContext, ...args: string[]): Promise<string | undefined> {
  return context.once(['git', checkout, args], () => tryGit(join(checkout, '.git'), ...args));
}
