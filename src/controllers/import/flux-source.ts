// Finds the Flux objects from which a HelmRelease takes its chart, and converts what they say.
import { dirname, posix } from 'node:path';
import semver from 'semver';
import {
  listAt,
  recordAt,
  scalarAt,
  textAt,
  valueAt,
  type Json,
  type JsonObject,
  type Path,
} from '../../model/json.ts';
import type { Manifest } from '../../model/object.ts';
import { otherFields, UNSUPPORTED, type DroppedFields } from './dropped-fields.ts';
import { chartAt } from './source-fields.ts';

export const SOURCE_GROUP = 'source.toolkit.fluxcd.io';
const CONVERTED = [
  'url',
  'type',
  'ref',
  'interval',
  'insecure',
  'secretRef',
  'certSecretRef',
  'provider',
  'layerSelector',
];
const GIT_REFS = ['commit', 'name', 'semver', 'tag', 'branch'];

/** Files often leave the namespace to an overlay, and then the same folder or a unique name decides. */
export function referredTo(
  reference: Json | undefined,
  from: Manifest,
  input: readonly Manifest[],
): Manifest | undefined {
  const [kind, name] = [textAt(reference, 'kind') ?? 'HelmRepository', textAt(reference, 'name')];
  const namespace = textAt(reference, 'namespace') || from.namespace;
  const named = input.filter((each) => each.name === name && each.kind === kind && each.group === SOURCE_GROUP);
  const possible = named.filter((each) => !namespace || !each.namespace || each.namespace === namespace);
  const choices = [
    possible.filter((each) => namespace && each.namespace === namespace),
    possible.filter(({ origin }) => dirname(origin.file) === dirname(from.origin.file)),
    possible,
  ];
  return choices.find(({ length }) => length === 1)?.[0];
}

export function sourceReferenceOf({ body }: Manifest): { reference: Json | undefined; at: Path } {
  const at = valueAt(body, 'spec', 'chartRef') ? ['spec', 'chartRef'] : ['spec', 'chart', 'spec', 'sourceRef'];
  return { reference: valueAt(body, ...at), at };
}

/** The fields of a Composition's `git` or `chart` that a source gives, or nothing if it is of another kind. */
export function convertRepository({ body, kind }: Manifest, drops: DroppedFields): JsonObject | undefined {
  const spec = recordAt(body, 'spec');
  const url = textAt(spec, 'url');
  if (!url || !['HelmRepository', 'OCIRepository', 'GitRepository'].includes(kind)) return undefined;
  for (const field of otherFields(spec, CONVERTED)) {
    if (field === 'timeout') drops.note(['spec', field], UNSUPPORTED);
    else drops.hold(['spec', field], UNSUPPORTED);
  }
  if (spec.provider && spec.provider !== 'generic') drops.hold(['spec', 'provider'], 'only a secretRef logs in');
  if (spec.secretRef && spec.certSecretRef)
    drops.hold(['spec', 'certSecretRef'], 'its keys belong in the Secret of secretRef');
  const common = { interval: spec.interval, secretRef: spec.secretRef ?? spec.certSecretRef };
  const refOf = (keys: readonly string[]): string | undefined =>
    keys.map((key) => scalarAt(spec, 'ref', key)).find(Boolean);
  if (kind === 'GitRepository') return { url, ref: refOf(GIT_REFS) ?? 'master', ...common };
  const plainHTTP = (url.startsWith('oci://') && spec.insecure === true) || undefined;
  if (!/^(https?|oci):/.test(url)) drops.hold(['spec', 'url'], 'only http, https and oci repositories are read');
  if (kind === 'HelmRepository') return { repository: url, ...common, plainHTTP };

  const tag = refOf(['tag']);
  // A tag cannot hold the plus sign of a version, so Helm writes an underscore.
  const tagged = tag?.replace('_', '+');
  const version = refOf(['digest', 'semver']) ?? (semver.valid(tagged) ? tagged : undefined);
  if (!version) drops.hold(['spec', 'ref'], `Helm pulls versions and digests, and not the tag ${tag ?? 'latest'}`);
  drops.holdOthers(spec.ref, ['spec', 'ref'], ['digest', 'semver', 'tag']);
  return { ...chartAt(url), version, ...common, plainHTTP };
}

/** In Flux they take the place of the chart's values.yaml, and in a Composition they are laid over it. */
export function valueFilesOf(chart: JsonObject, isInGit: boolean, at: Path, drops: DroppedFields): string[] {
  const names = [chart.valuesFile, ...listAt(chart, 'valuesFiles')].filter((name) => typeof name === 'string');
  const files = names.map((name) => (isInGit ? posix.join('/', name) : posix.join(name)));
  const defaults = isInGit ? posix.join('/', textAt(chart, 'chart') ?? '', 'values.yaml') : 'values.yaml';
  if (files[0] === defaults) return files.slice(1);
  if (files.length > 0) drops.hold([...at, 'valuesFiles'], "the chart's values.yaml would count as well");
  return files;
}
