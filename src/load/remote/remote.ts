import { messageOf } from '../../model/problem.ts';
import type { Config } from '../config/config.ts';
import type { LoadOptions } from '../config/load-options.ts';
import { cachePath } from '../files/cache.ts';
import { kindOfPath } from '../files/files.ts';
import { sourceMissing, UnreadSource } from '../result/result.ts';
import { repositoryNamedIn } from './helm-repositories.ts';
import type { Pin } from './pin.ts';

export interface RemoteChart {
  readonly kind: 'chart';
  /** The repository, without the chart's name. */
  readonly url: string;
  readonly name: string;
  /** A version or a range; empty for the newest. */
  readonly version: string;
  /** The digest of an OCI manifest. It wins over the version. */
  readonly digest?: string;
  readonly plainHttp?: boolean;
}

export type Remote =
  | RemoteChart
  | { readonly kind: 'git' | 'artifact'; readonly url: string; readonly revision: string }
  | { readonly kind: 'file'; readonly url: string };

/** Normalises the HTTPS, SSH and scp forms of a URL to one string. */
export function canonicalUrl(url: string): string {
  const bare = url
    .trim()
    .toLowerCase()
    .replace(/^[a-z+]+:\/\//, '')
    .replace(/^[^/@]*@/, '');
  return bare.replace(/^([^/:]+):(?:22\/|443\/|(?!\d+(?:\/|$)))/, '$1/').replace(/(\.git)?\/*$/, '');
}

export function withoutCredentials(url: string): string {
  return url.replace(/\/\/[^/@]*@/, '//');
}

/** Leaves out the credentials, and the query, which may be a token. */
export function printableUrl(url: string): string {
  return withoutCredentials(url).replace(/\?.*/, '');
}

/** Splits `oci://HOST/PATH/NAME` into the repository and the chart's name. */
export function splitChartUrl(whole: string): Pick<RemoteChart, 'url' | 'name'> {
  const [, url = '', name = ''] = /^(.*)\/([^/]+)\/*$/.exec(whole) ?? [];
  return { url, name };
}

/** Names a remote for messages, without the credentials that its URL may hold. */
export function describeRemote(remote: Remote): string {
  const url = printableUrl(remote.url);
  if (remote.kind === 'chart') return `chart ${`${remote.name} ${remote.digest ?? remote.version}`.trim()} of ${url}`;
  return remote.kind === 'file' ? url : `${url} at ${remote.revision}`;
}

export function whyNotFetched(error: unknown): string {
  return withoutCredentials(messageOf(error instanceof Error && error.cause ? error.cause : error));
}

const CACHE_SECTIONS = { git: 'git', artifact: 'artifacts', chart: 'charts', file: 'files' } as const;

/** Where the cache has what a source was when it was last fetched. */
export function cachePathOf(remote: Remote): string {
  if (remote.kind === 'file') return cachePath('files', [remote.url]);
  const version = remote.kind === 'chart' ? [remote.name, remote.digest ?? remote.version] : [remote.revision];
  return cachePath(CACHE_SECTIONS[remote.kind], [canonicalUrl(remote.url), ...version]);
}

/** Where the cache has a pinned source. Only a download that was verified against the pin is put there. */
export function pinnedPathOf(remote: Remote, { commit = '', version = '', digest = '' }: Pin): string {
  const name = remote.kind === 'chart' ? remote.name : '';
  return cachePath(CACHE_SECTIONS[remote.kind], [canonicalUrl(remote.url), name, commit, version, digest]);
}

/** The folder that tideway.yaml maps a remote to. An entry for one version wins over an entry for all. */
export function mappedFolder(remote: Remote, { repositories = [], charts = [] }: Config): string | undefined {
  if (remote.kind === 'file') return undefined;
  const isUrl = (url = remote.url): boolean => canonicalUrl(url) === canonicalUrl(remote.url);
  const entries: readonly { path: string; version?: string; revision?: string }[] =
    remote.kind !== 'chart'
      ? repositories.filter(({ url }) => isUrl(url))
      : charts.filter(({ name, repository }) => name === remote.name && isUrl(repository));
  const versions = remote.kind !== 'chart' ? [remote.revision] : [remote.digest || remote.version, remote.version];
  const entry = [...versions, undefined]
    .map((wanted) => entries.findLast(({ version, revision }) => (version ?? revision) === wanted))
    .find(Boolean);
  if (entry && kindOfPath(entry.path) !== 'folder') {
    throw new UnreadSource(
      'source-missing',
      `tideway.yaml maps ${describeRemote(remote)} to ${entry.path}, which is not a folder`,
    );
  }
  return entry?.path;
}

/** A chart as `helm install` names it: `oci://…/NAME[:VERSION]`, NAME with a repository's URL, or `REPOSITORY/NAME`. */
export function chartNamed(given: string, { repo, version = '' }: LoadOptions): RemoteChart {
  const cut = given.lastIndexOf('/');
  const [prefix, [name = '', tag]] = [given.slice(0, Math.max(cut, 0)), given.slice(cut + 1).split(':')];
  if (given.includes('@')) throw sourceMissing('name the chart by its version, and not by a digest');
  if (given.startsWith('oci://')) return { kind: 'chart', url: prefix, name, version: tag ?? version };
  if (repo !== undefined) return { kind: 'chart', url: repo, name: given, version };
  const url = repositoryNamedIn(given)?.url;
  if (!url) throw sourceMissing('it is neither a folder nor a chart of a repository that `helm repo list` shows');
  return { kind: 'chart', url, name, version };
}
