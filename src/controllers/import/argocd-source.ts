// Turns one source of an Application into the `git` or the `chart` of a Composition.
import { canonicalUrl } from '../../load/remote/remote.ts';
import { assignment } from '../../load/render/release.ts';
import { parseValue } from '../../load/yaml/documents.ts';
import {
  isRecord,
  listAt,
  recordAt,
  scalarAt,
  textAt,
  textsAt,
  valueAt,
  type JsonObject,
  type Path,
} from '../../model/json.ts';
import type { Manifest } from '../../model/object.ts';
import { VALUES_REPOSITORY } from '../api/types.ts';
import type { DroppedFields } from './dropped-fields.ts';
import { chartAt, withoutEmpty } from './source-fields.ts';

const HELM_FIELDS = ['releaseName', 'values', 'valuesObject', 'parameters', 'valueFiles', 'version', 'skipCrds'];

interface Source {
  readonly fields: JsonObject;
  readonly at: Path;
}

export function sourcesOf({ body }: Manifest): Source[] {
  const several = listAt(body, 'spec', 'sources').map((_, index) => ['spec', 'sources', index]);
  return (several.length > 0 ? several : [['spec', 'source']]).map((at) => ({ fields: recordAt(body, ...at), at }));
}

export function isArtifact({ fields }: Source): boolean {
  return urlOf(fields).startsWith('oci://') && !fields.chart && !fields.helm;
}

/** `application` is the Application's name, which names the release, if the Composition has another. */
export function convertSource(
  { fields, at }: Source,
  sources: readonly Source[],
  application: string | undefined,
  drops: DroppedFields,
): JsonObject {
  const url = urlOf(fields);
  const isChart = !!fields.chart || url.startsWith('oci://');
  // A chart can take values files from one repository. A folder of a repository takes them from that one.
  let repository = isChart ? undefined : repositoryOf(fields);
  const valueFiles = textsAt(fields, 'helm', 'valueFiles').flatMap((file, index) => {
    const [, ref, path = file] = /^\$([\w-]+)\/+(.*)/.exec(file) ?? [];
    const other = ref && sources.find((each) => each.fields.ref === ref);
    const hold = (because: string): [] => (drops.hold([...at, 'helm', 'valueFiles', index], because), []);
    if ((ref && !other) || /[$*?[]|:\/\//.test(path)) return hold('it is not a plain path in a repository');
    if (!other) return file;
    repository ??= repositoryOf(other.fields);
    if (keyOf(repository) !== keyOf(repositoryOf(other.fields))) return hold('a Composition reads one git repository');
    return `${isChart ? VALUES_REPOSITORY : ''}/${path}`;
  });
  const releaseName = textAt(fields, 'helm', 'releaseName') || application;
  const release = withoutEmpty({
    releaseName,
    valueFiles,
    ...valuesOf(recordAt(fields, 'helm'), [...at, 'helm'], drops),
  });
  drops.holdOthers(fields, at, ['repoURL', 'targetRevision', 'path', 'chart', 'helm', 'directory', 'name', 'ref']);
  drops.holdOthers(fields.directory, [...at, 'directory'], ['recurse']);
  if (!isChart) return { git: { ...repository, path: textAt(fields, 'path') || undefined, helm: release } };

  // Argo CD takes a chart's repository with no scheme for an OCI registry.
  const address = url.includes('://') ? url : `oci://${url}`;
  const isWhole = url.startsWith('oci://') && (!fields.chart || chartAt(url).name === fields.chart);
  const chart = isWhole ? chartAt(url) : { repository: address, name: fields.chart };
  const version = scalarAt(fields, 'targetRevision')?.replace(/^.*@(?=sha256:)|^HEAD$/, '') || undefined;
  if (!/^(https?|oci):/.test(address)) drops.hold([...at, 'repoURL'], 'only http, https and oci repositories are read');
  return { chart: { ...chart, version, git: repository, ...release } };
}

function urlOf(fields: JsonObject): string {
  return textAt(fields, 'repoURL') ?? '';
}

function repositoryOf(fields: JsonObject): { url: string; ref?: string } {
  return { url: urlOf(fields), ref: scalarAt(fields, 'targetRevision') || undefined };
}

function keyOf({ url, ref = 'HEAD' }: { url: string; ref?: string }): string {
  return `${canonicalUrl(url)}@${ref}`;
}

function valuesOf(helm: JsonObject, at: Path, drops: DroppedFields): JsonObject {
  const text = textAt(helm, 'values');
  const values = helm.valuesObject ?? (/^\s*[^#\s]/m.test(text ?? '') ? parseValue(text!) : {});
  if (!isRecord(values)) drops.hold([...at, 'values'], 'it is not a YAML mapping');
  const set = listAt(helm, 'parameters').flatMap((parameter, index) => {
    const [name, written] = [textAt(parameter, 'name'), valueAt(parameter, 'value') ?? ''];
    const value = typeof written === 'object' ? '$' : String(written);
    const isRetyped = valueAt(parameter, 'forceString') === true && /^(-?\d+|true|false|null|\{.*\})$/i.test(value);
    if (name && !isRetyped && !value.includes('$')) return assignment(name, value);
    drops.hold([...at, 'parameters', index], 'it must be written under values');
    return [];
  });
  drops.holdOthers(helm, at, HELM_FIELDS);
  return { values: recordAt(values), set, skipCRDs: helm.skipCrds };
}
