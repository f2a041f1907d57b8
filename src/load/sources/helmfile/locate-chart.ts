import { basename, dirname, isAbsolute, join, resolve } from 'node:path';
import semver from 'semver';
import { listAt, textAt } from '../../../model/json.ts';
import type { LoadContext } from '../../context/load-context.ts';
import type { Folder } from '../../files/confine.ts';
import { CHART_FILE, KUSTOMIZATION_FILES } from '../../files/detect-renderer.ts';
import { kindOfPath } from '../../files/files.ts';
import { repositoryNamedIn } from '../../remote/helm-repositories.ts';
import type { RemoteChart } from '../../remote/remote.ts';
import { semverRange } from '../../remote/tags.ts';
import { UnreadSource } from '../../result/result.ts';
import { readValue } from '../../yaml/documents.ts';
import { failed, unsupported } from './fault.ts';
import { AT } from './parse-state.ts';
import type { State } from './read-state.ts';
import type { DeclaredRelease } from './release-owners.ts';
import type { Release } from './resolve-release.ts';
import { isRemotePath } from './state-files.ts';

/** `REPOSITORY/CHART` is local only if that folder is there. `markers` are the files that make it an entry point. */
export function localChartOf({ chart }: Release, state: State): { markers: string[] } | undefined {
  const path = resolve(dirname(state.path), chart);
  const isPath = /^\.\.?(\/|$)/.test(chart) || isAbsolute(chart) || !chart.includes('/');
  if (isRemotePath(chart) || !(isPath || kindOfPath(path))) return undefined;
  return { markers: [CHART_FILE, ...KUSTOMIZATION_FILES].map((name) => join(path, name)).filter(kindOfPath) };
}

export async function chartOf(declared: DeclaredRelease, context: LoadContext): Promise<Folder> {
  const { release, state, files } = declared;
  const origin = release[AT]('chart');
  if (!localChartOf(release, state)) return context.chartFolderOf(remoteChartOf(declared));
  const path = files.find(dirname(state.path), release.chart, origin)[0]!;
  if (kindOfPath(path) === 'folder' && !kindOfPath(join(path, CHART_FILE)))
    throw unsupported(
      origin,
      `${context.show(path)} has no ${CHART_FILE}, and Tideway does not make a chart of a folder`,
    );
  return { path, repository: files.repository };
}

function remoteChartOf({ release, state, files, repositories }: DeclaredRelease): RemoteChart {
  const { helmDefaults } = state.fields;
  const origin = release[AT]('chart');
  const [alias = '', ...rest] = release.chart.split('/');
  const repository = repositories.get(alias);
  const plainHttp = release.plainHttp || helmDefaults?.plainHttp || repository?.plainHttp || undefined;
  const written = (repository && lockedVersionOf(release, rest.join('/'), state, files)) ?? release.version ?? '';
  const wanted = written || ((release.devel ?? helmDefaults?.devel) ? '>0.0.0-0' : '');
  if (release.chart.startsWith('oci://') || repository?.oci) {
    const whole = repository
      ? [repository.url?.replace(/^oci:\/\/|\/+$/g, ''), ...rest].join('/')
      : release.chart.slice(6);
    const [, prefix, name = '', tag = '', digest] = /^(.*)\/([^/:@]*)(?::([^/@]*))?(?:@(.*))?$/.exec(whole) ?? [];
    const [version, pinned] = wanted.split('@');
    if (!prefix || !name) throw failed(origin, 'its chart names no registry');
    return {
      kind: 'chart',
      url: `oci://${prefix}`,
      name,
      version: version || tag,
      digest: digest ?? pinned,
      plainHttp,
    };
  }
  if (isRemotePath(release.chart) || /^(git\+|s3:|gs:|file:)/.test(repository?.url ?? ''))
    throw unsupported(origin, 'its chart is in neither a folder, an HTTP repository nor an OCI registry');
  const url = repository?.url ?? repositoryNamedIn(release.chart)?.url;
  if (url) return { kind: 'chart', url, name: rest.join('/'), version: wanted, plainHttp };
  throw new UnreadSource('not-fetched', `neither \`repositories\` nor \`helm repo list\` has ${alias}; add it`);
}

/** The version that `helmfile deps` has locked, if it has written a lock file. */
function lockedVersionOf(
  release: Release,
  chart: string,
  state: State,
  files: DeclaredRelease['files'],
): string | undefined {
  const name = state.fields.lockFilePath || `${basename(state.path).replace(/(\.ya?ml)?(\.gotmpl)?$/, '')}.lock`;
  const [path] = files.find(dirname(state.path), name, release[AT]('chart'), 'Debug');
  if (!path) return undefined;
  const versions = listAt(readValue(path), 'dependencies').flatMap((entry) =>
    textAt(entry, 'name') === chart ? (textAt(entry, 'version') ?? []) : [],
  );
  const range = semverRange(release.version || '*');
  const version = versions.find((each) => each === release.version || semver.satisfies(each, range));
  if (version) return version;
  throw failed(release[AT]('version'), `${name} has no version of ${chart} that fits; run \`helmfile deps\``);
}
