// Turns the options of an Application's source into a Helm release, or into edits of a kustomization.
import { dirname, join } from 'node:path';
import semver from 'semver';
import {
  isRecord,
  listAt,
  recordAt,
  textAt,
  textsAt,
  toJsonText,
  toYamlText,
  valueAt,
  type Json,
  type JsonObject,
} from '../../../model/json.ts';
import type { Manifest } from '../../../model/object.ts';
import { capabilitiesOf, type Capabilities } from '../../config/load-options.ts';
import { joinConfined, type Folder } from '../../files/confine.ts';
import { checkoutOf, filesUnder, kindOfPath, relativePath } from '../../files/files.ts';
import { matchesPath } from '../../files/globs.ts';
import { existing } from '../../context/missing-path.ts';
import { commitOf } from '../../git/commands.ts';
import { assignment, releaseNameFrom, type Release } from '../../render/release.ts';
import { awaitReads, sourceMissing, UnreadSource } from '../../result/result.ts';
import { mapTexts } from '../../yaml/transform-values.ts';
import { locate, repositoryKey } from '../locate-repository.ts';
import { imagesIn } from '../read-folder.ts';
import type { ParentStack, Repository } from '../source.ts';

export interface AppSource {
  readonly application: Manifest;
  readonly source: JsonObject;
  readonly sources: readonly JsonObject[];
  readonly parent: ParentStack;
  readonly cluster: string | undefined;
  /** The commit or the chart version that the source resolves to, where that is needed and known. */
  readonly resolvedRevision?: string;
}

/** `check` uses this placeholder, since the commit is unknown before a merge and must not make every object differ. */
const NO_COMMIT = '0'.repeat(40);

/** On a deploy, resolves `$ARGOCD_APP_REVISION` for a source that uses it. Throws if it is not known. */
export async function revisionOf({ source, parent }: AppSource, repository?: Repository): Promise<string | undefined> {
  if (!parent.context.options.live || !/\$\{?ARGOCD_APP_REVISION/.test(toJsonText(source))) return undefined;
  const target = textAt(source, 'targetRevision') ?? '';
  if (repository ? /^[0-9a-f]{40}$/.test(target) : semver.valid(target)) return target;
  const top = repository && checkoutOf(repository.path);
  const commit = top && top === repository.path && (await commitOf(join(top, '.git'), 'HEAD'));
  if (commit) return commit;
  throw new UnreadSource(
    'unsupported-source',
    'it uses $ARGOCD_APP_REVISION, which is not known here; give a full commit or an exact version as targetRevision',
  );
}

/** Replaces Argo CD's build variables. As there, `$$` is a dollar sign and an unknown variable is empty. */
function expanderOf({ application, source, resolvedRevision = NO_COMMIT }: AppSource): (text: string) => string {
  const revision = textAt(source, 'targetRevision') ?? 'HEAD';
  const variables: Readonly<Record<string, string | undefined>> = {
    ARGOCD_APP_NAME: application.name,
    ARGOCD_APP_NAMESPACE: textAt(application.body, 'spec', 'destination', 'namespace'),
    ARGOCD_APP_PROJECT_NAME: textAt(application.body, 'spec', 'project'),
    ARGOCD_APP_SOURCE_PATH: textAt(source, 'path'),
    ARGOCD_APP_SOURCE_REPO_URL: textAt(source, 'repoURL'),
    ARGOCD_APP_SOURCE_TARGET_REVISION: revision,
    ARGOCD_APP_REVISION: resolvedRevision,
    ARGOCD_APP_REVISION_SHORT: resolvedRevision.slice(0, 7),
    ARGOCD_APP_REVISION_SHORT_8: resolvedRevision.slice(0, 8),
  };
  return (text) =>
    text.replace(/\$(?:\$|\{(\w+)\}|(\w+))/g, (all, braced?: string, bare?: string) =>
      all === '$$' ? '$' : (textAt(variables, braced ?? bare ?? '') ?? ''),
    );
}

/** The `kubeVersion` and `apiVersions` of a `helm` or `kustomize` block, given as `stated`, win over the cluster's. */
export async function capabilitiesFor({ cluster, parent }: AppSource, stated?: Json): Promise<Partial<Capabilities>> {
  const actual = await capabilitiesOf(parent.context.options, cluster);
  const apiVersions = textsAt(stated, 'apiVersions');
  return {
    kubeVersion: textAt(stated, 'kubeVersion') || actual?.kubeVersion,
    apiVersions: apiVersions.length > 0 ? apiVersions : actual?.apiVersions,
  };
}

const GLOB = /[*?[]/;

/** `valuesEnv` names the entry of `plugin.env` that holds more values. */
export async function appReleaseOf(part: AppSource, chart: Folder, valuesEnv?: string): Promise<Release> {
  const { application, source } = part;
  const helm = valueAt(source, 'helm');
  const expand = expanderOf(part);
  const object = valueAt(helm, 'valuesObject');
  const inline = isRecord(object) ? toYamlText(object) : textAt(helm, 'values');
  const entry = listAt(source, 'plugin', 'env').findLast((variable) => textAt(variable, 'name') === valuesEnv);
  const fromEnv = entry ? [{ text: expand(textAt(entry, 'value') ?? '') }] : [];
  const parameters = (asText: boolean): string[] =>
    listAt(helm, 'parameters')
      .filter((parameter) => (valueAt(parameter, 'forceString') === true) === asText)
      .map((parameter) => assignment(textAt(parameter, 'name') ?? '', expand(written(valueAt(parameter, 'value')))));
  const setFile = listAt(helm, 'fileParameters').map(async (parameter) => ({
    key: textAt(parameter, 'name') ?? '',
    path: (await filesNamed(textAt(parameter, 'path') ?? '', part, chart))[0]?.path ?? chart.path,
  }));
  const [files, named] = await Promise.all([valueFilesOf(part, chart), Promise.all(setFile)]);
  return {
    chart,
    name: textAt(helm, 'releaseName') || releaseNameFrom(application.name),
    namespace: textAt(helm, 'namespace') || textAt(application.body, 'spec', 'destination', 'namespace') || 'default',
    values: [...files.map((path) => ({ path })), ...(inline ? [{ text: inline }] : []), ...fromEnv],
    set: parameters(false),
    setString: parameters(true),
    setFile: named,
    skipCrds: valueAt(helm, 'skipCrds') === true,
    skipTests: valueAt(helm, 'skipTests') === true,
    skipSchema: valueAt(helm, 'skipSchemaValidation') === true,
    ...(await capabilitiesFor(part, helm)),
  };
}

function written(value: Json | undefined): string {
  return typeof value === 'string' ? value : value === undefined || value === null ? '' : toJsonText(value);
}

/** Resolves `valueFiles`. Without a chart, it returns only the files in other sources. */
export async function valueFilesOf(part: AppSource, chart: Folder | undefined): Promise<string[]> {
  const helm = valueAt(part.source, 'helm');
  const named = textsAt(helm, 'valueFiles').map(async (written) => {
    const files = await filesNamed(written, part, chart);
    return valueAt(helm, 'ignoreMissingValueFiles') === true
      ? files.map(({ path }) => path).filter((path) => kindOfPath(path))
      : files.map((file) => existing(file, { written, repository: file.unsure }, part.parent.context));
  });
  return (await awaitReads(named, (files) => files)).flat();
}

interface NamedFile extends Folder {
  /** The key of its repository, if the folder that was searched may be another's. */
  readonly unsure?: string;
}

async function filesNamed(name: string, part: AppSource, chart: Folder | undefined): Promise<NamedFile[]> {
  const { application, sources, parent } = part;
  const expand = expanderOf(part);
  const [, ref, rest = ''] = /^\$([\w-]+)\/(.*)$/s.exec(name) ?? [];
  const other = ref && sources.find((candidate) => candidate.ref === ref);
  if (other) {
    const path = expand(rest);
    const address = {
      url: textAt(other, 'repoURL') ?? '',
      revision: written(other.targetRevision),
      path: path.split('/')[0]!.replace(/.*[*?[].*/, ''),
    };
    const repository = await locate(address, application, parent);
    const unsure = repository.mayBeOther ? repositoryKey(repository) : undefined;
    return matching(repository.path, path).map((file) => ({ ...file, unsure }));
  }
  if (ref && !ref.startsWith('ARGOCD_')) throw sourceMissing(`no source has \`ref: ${ref}\``);
  if (/^https?:\/\//.test(name)) {
    const path = await parent.context.localPathOf({ kind: 'file', url: name });
    return [{ path, repository: path }];
  }
  if (/^[\w+-]+:\/\//.test(name)) {
    throw new UnreadSource(
      'unknown-plugin',
      `a values file needs the Helm plugin for ${name.split(':')[0]}, which Tideway does not run; name a plain file`,
    );
  }
  const path = expand(name);
  return chart
    ? matching(chart.repository, path.startsWith('/') ? path : join(relativePath(chart.repository, chart.path), path))
    : [];
}

function matching(repository: string, pattern: string): Folder[] {
  const path = joinConfined(repository, pattern);
  if (!GLOB.test(pattern) || kindOfPath(path)) return [{ path, repository }];
  const start = joinConfined(repository, dirname(`${pattern.slice(0, pattern.search(GLOB))}x`));
  const names = filesUnder(start).map((file) => relativePath(repository, file));
  const found = names.filter((file) => matchesPath(pattern, file)).map((file) => joinConfined(repository, file));
  return (found.length > 0 ? found : [path]).map((file) => ({ path: file, repository }));
}

/** What Argo CD would change in the kustomization before it builds. */
export function editsOf(part: AppSource, folder: Folder): JsonObject {
  const options = valueAt(part.source, 'kustomize');
  const expand = expanderOf(part);
  const isSet = (key: string): boolean => valueAt(options, key) === true;
  const pairs = mapTexts(recordAt(options, 'commonLabels'), expand);
  const annotations = recordAt(options, 'commonAnnotations');
  const labels = {
    pairs,
    includeSelectors: !isSet('labelWithoutSelector'),
    includeTemplates: isSet('labelIncludeTemplates'),
  };
  return {
    ...Object.fromEntries(
      ['namePrefix', 'nameSuffix', 'namespace'].map((key) => [key, textAt(options, key) || undefined]),
    ),
    images: textsAt(options, 'images').map((image) => keepingStarred(imageEdit(expand(image)), folder)),
    replicas: listAt(options, 'replicas').map((entry) => ({
      name: textAt(entry, 'name'),
      count: Number(valueAt(entry, 'count')),
    })),
    labels: Object.keys(recordAt(pairs)).length > 0 ? [labels] : [],
    commonAnnotations: isSet('commonAnnotationsEnvsubst') ? mapTexts(annotations, expand) : annotations,
    patches: [...listAt(options, 'patches')],
    components: textsAt(options, 'components').filter(
      (path) => !isSet('ignoreMissingComponents') || kindOfPath(join(folder.path, path)),
    ),
  };
}

/** `[old=]new[:tag][@digest]` */
function imageEdit(text: string): JsonObject {
  const cut = text.indexOf('=');
  const [tagged = '', digest] = text.slice(cut + 1).split('@');
  const colon = tagged.lastIndexOf(':');
  const [name, newTag] = colon > tagged.lastIndexOf('/') ? [tagged.slice(0, colon), tagged.slice(colon + 1)] : [tagged];
  return cut < 0 ? { name, newTag, digest } : { name: text.slice(0, cut), newName: name, newTag, digest };
}

/** In `kustomize edit set image`, a `*` keeps what the kustomization has. */
function keepingStarred(edit: JsonObject, folder: Folder): JsonObject {
  const existing = imagesIn(folder).find((entry) => textAt(entry, 'name') === edit.name);
  return Object.fromEntries(
    Object.entries(edit).map(([key, value]) => [key, value === '*' ? valueAt(existing, key) : value]),
  );
}
