import type { Config } from '../config/config.ts';
import { cachePath } from '../files/cache.ts';
import { kindOfPath } from '../files/files.ts';
import { UnreadSource } from '../result/errors.ts';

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
  | { readonly kind: 'git'; readonly url: string; readonly revision: string }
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

/** Names a remote for messages, without the credentials that its URL may hold. */
export function describeRemote(remote: Remote): string {
  const url = remote.url.replace(/\/\/[^/@]*@/, '//').replace(/\?.*/, '');
  if (remote.kind === 'chart') return `chart ${`${remote.name} ${remote.digest ?? remote.version}`.trim()} of ${url}`;
  return remote.kind === 'git' ? `${url} at ${remote.revision}` : url;
}

export function cachePathOf(remote: Remote): string {
  if (remote.kind === 'file') return cachePath('files', [remote.url]);
  const url = canonicalUrl(remote.url);
  return remote.kind === 'git'
    ? cachePath('git', [url, remote.revision])
    : cachePath('charts', [url, remote.name, remote.digest ?? remote.version]);
}

/** The folder that tideway.yaml maps a remote to. An entry for one version wins over an entry for all. */
export function mappedFolder(remote: Remote, config: Config): string | undefined {
  if (remote.kind === 'file') return undefined;
  const isUrl = (url = remote.url): boolean => canonicalUrl(url) === canonicalUrl(remote.url);
  const [wanted, entries] =
    remote.kind === 'git'
      ? [
          remote.revision,
          config.repositories
            ?.filter(({ url }) => isUrl(url))
            .map(({ revision, path }) => ({ version: revision, path })),
        ]
      : [remote.version, config.charts?.filter(({ name, repository }) => name === remote.name && isUrl(repository))];
  const versions = [...(remote.kind === 'chart' && remote.digest ? [remote.digest] : []), wanted, undefined];
  const entry = versions.map((version) => entries?.findLast((other) => other.version === version)).find(Boolean);
  if (entry && kindOfPath(entry.path) !== 'folder') {
    throw new UnreadSource(
      'source-missing',
      `tideway.yaml maps ${describeRemote(remote)} to ${entry.path}, which is not a folder`,
    );
  }
  return entry?.path;
}
