import {
  authoredMetadata,
  dropKeys,
  dropWhole,
  type Conversion,
  type Converter,
  type DroppedField,
} from '../../controller-runtime/converter.ts';
import { finalizersOf } from '../../kube/finalizers.ts';
import { APPLICATION, IN_CLUSTER } from '../../kube/gitops-types.ts';
import { parseValue } from '../../load/yaml/documents.ts';
import { DELETION_STRATEGY } from '../../model/eno/annotations.ts';
import {
  isRecord,
  listAt,
  recordAt,
  textAt,
  textsAt,
  valueAt,
  type Json,
  type JsonObject,
  type Path,
} from '../../model/json.ts';
import { typeOf, type Manifest } from '../../model/object.ts';
import { API_VERSION } from '../api/types.ts';

/** Sync options that describe what Tideway does anyway. */
const IMPLIED_OPTIONS = ['ServerSideApply=true', 'PruneLast=true', 'ApplyOutOfSyncOnly=true', 'Validate=true'];
const UNSUPPORTED = 'it is not supported';
const REVIEW = 'so the Composition is suspended until you have looked at it';

/** Collects the fields that cannot be converted. Some of them change what would be applied. */
class DroppedFields {
  readonly dropped: DroppedField[] = [];
  needsReview = false;

  note(path: Path, because: string): void {
    this.dropped.push({ path, because });
  }

  hold(path: Path, because: string): void {
    this.note(path, `${because}, ${REVIEW}`);
    this.needsReview = true;
  }

  /** Holds the Composition for each field of `value` that is set, other than those that were converted. */
  holdOthers(value: Json | undefined, at: Path, converted: readonly string[]): void {
    for (const field of otherFields(value, converted)) this.hold([...at, field], UNSUPPORTED);
  }
}

function otherFields(value: Json | undefined, known: readonly string[]): string[] {
  return Object.keys(recordAt(value)).filter((field) => !known.includes(field) && isSet(valueAt(value, field)));
}

export const ARGO_CD: Converter = {
  handover:
    'To retire an Application without a cascade, turn its automated sync off, remove its ' +
    'resources-finalizer.argocd.argoproj.io finalizer and delete it (`argocd app delete NAME --cascade=false`), parents ' +
    'and ApplicationSets first. Import only the root of an app of apps: Tideway follows the Applications in it. Each ' +
    'Composition here acts as the account `default` of its namespace, which has no rights until you bind a role to it. ' +
    'A private repository needs spec.git.secretRef. A folder is read with its subfolders.',
  convert(manifest): Conversion | undefined {
    const type = typeOf(manifest);
    if (type === 'AppProject.argoproj.io') return dropWhole("the rights of a Composition's account take its place");
    if (type === 'ApplicationSet.argoproj.io')
      return dropWhole('keep it in git, under the path of a Composition, which follows it');
    return type === APPLICATION ? convertApplication(manifest) : undefined;
  },
};

function isSet(value: Json | undefined): boolean {
  return typeof value === 'object' && value !== null ? Object.values(value).some(isSet) : Boolean(value);
}

function convertApplication(manifest: Manifest): Conversion {
  const spec = recordAt(manifest.body, 'spec');
  const several = listAt(spec, 'sources');
  const at = several.length > 0 ? ['spec', 'sources', 0] : ['spec', 'source'];
  const source = recordAt(manifest.body, ...at);
  const url = textAt(source, 'repoURL');
  if (several.length > 1 || source.chart || !url || url.startsWith('oci://')) {
    return dropWhole(
      'a Composition reads one git repository; keep it in git, under the path of a Composition, which follows it',
    );
  }
  const drops = new DroppedFields();
  const { targetRevision: ref } = source;
  const git = {
    url,
    // A revision such as `1.2` is read as a number unless it is quoted.
    ref: typeof ref === 'number' ? String(ref) : textAt(ref) || undefined,
    path: textAt(source, 'path') || undefined,
    helm: helmOf(recordAt(source, 'helm'), [...at, 'helm'], drops),
  };
  drops.holdOthers(source, at, ['repoURL', 'targetRevision', 'path', 'helm', 'directory', 'name', 'ref']);
  drops.holdOthers(source.directory, [...at, 'directory'], ['recurse']);

  const kubeConfig = kubeConfigOf(manifest, drops);
  const allowEmpty = valueAt(spec, 'syncPolicy', 'automated', 'allowEmpty') === true || undefined;
  checkSyncPolicy(recordAt(spec, 'syncPolicy'), drops);
  if (spec.project && spec.project !== 'default')
    drops.note(['spec', 'project'], 'set spec.serviceAccountName instead');
  for (const field of otherFields(spec, ['source', 'sources', 'destination', 'syncPolicy', 'project'])) {
    if (field === 'ignoreDifferences') drops.hold(['spec', field], 'those fields would be set back');
    else drops.note(['spec', field], UNSUPPORTED);
  }
  const targetNamespace = textAt(spec, 'destination', 'namespace') || undefined;
  const suspend = drops.needsReview || undefined;
  const composition = {
    ...{ apiVersion: API_VERSION, kind: 'Composition', metadata: metadataOf(manifest, drops) },
    spec: { git, targetNamespace, kubeConfig, adopt: true, allowEmpty, suspend },
  };
  return { objects: [composition], dropped: drops.dropped };
}

function helmOf(helm: JsonObject, at: Path, drops: DroppedFields): JsonObject | undefined {
  const text = textAt(helm, 'values');
  const values = helm.valuesObject ?? (text?.trim() ? parseValue(text) : {});
  if (!isRecord(values)) drops.hold([...at, 'values'], 'it is not a YAML mapping');
  const set = listAt(helm, 'parameters').flatMap((parameter, index) => {
    const [name, value = ''] = [textAt(parameter, 'name'), textAt(parameter, 'value')];
    const isRetyped = valueAt(parameter, 'forceString') === true && /^(-?\d+|true|false|null|\{.*\})$/i.test(value);
    if (name && !isRetyped && !value.includes('$')) {
      return `${name}=${/^\{.*\}$/.test(value) ? value : value.replace(/(?<!\\),/g, '\\,')}`;
    }
    drops.hold([...at, 'parameters', index], 'it must be written under spec.git.helm.values');
    return [];
  });
  const valueFiles = textsAt(helm, 'valueFiles').filter((file, index) => {
    if (/\$|:\/\//.test(file)) drops.hold([...at, 'valueFiles', index], 'it is not a plain path in the repository');
    return !/\$|:\/\//.test(file);
  });
  drops.holdOthers(helm, at, ['releaseName', 'values', 'valuesObject', 'parameters', 'valueFiles', 'version']);
  const kept = Object.entries({ releaseName: helm.releaseName, valueFiles, values: recordAt(values), set }).filter(
    ([, value]) => (typeof value === 'object' ? Object.keys(value ?? {}).length > 0 : value),
  );
  return kept.length > 0 ? Object.fromEntries(kept) : undefined;
}

/** A Composition can never change its cluster, so one for another cluster must say so from the start. */
function kubeConfigOf({ body, name }: Manifest, drops: DroppedFields): JsonObject | undefined {
  const field = ['server', 'name'].find((each) => textAt(body, 'spec', 'destination', each));
  if (!field || IN_CLUSTER.test(textAt(body, 'spec', 'destination', field)!)) return undefined;
  drops.note(['spec', 'destination', field], `put a kubeconfig for that cluster into the Secret ${name}-kubeconfig`);
  return { secretRef: { name: `${name}-kubeconfig` } };
}

function checkSyncPolicy(policy: JsonObject, drops: DroppedFields): void {
  const at = ['spec', 'syncPolicy'];
  const { automated } = policy;
  if (!isRecord(automated) || automated.enabled === false) drops.hold(at, 'a Composition has no manual sync');
  else {
    if (automated.prune !== true) drops.note([...at, 'automated', 'prune'], 'what leaves git from now on is pruned');
    if (automated.selfHeal !== true) drops.note([...at, 'automated', 'selfHeal'], 'drift is always repaired');
  }
  textsAt(policy, 'syncOptions').forEach((option, index) => {
    if (IMPLIED_OPTIONS.includes(option)) return;
    const because =
      option === 'CreateNamespace=true' ? 'add the Namespace to the repository' : `${option} is not supported`;
    drops.note([...at, 'syncOptions', index], because);
  });
  for (const field of otherFields(policy, ['automated', 'syncOptions'])) {
    drops.note([...at, field], field === 'retry' ? 'a Composition retries without limit' : UNSUPPORTED);
  }
}

/** Without Argo CD's finalizer, deleting an Application leaves its objects, and so does deleting its successor. */
function metadataOf(manifest: Manifest, { dropped }: DroppedFields): JsonObject {
  // A parent Application would take the Composition for its own, and prune it.
  const whyDropped = (key: string): string | undefined =>
    /(^|\.)argoproj\.io\//.test(key) || key === 'app.kubernetes.io/instance' ? 'it is for Argo CD' : undefined;
  const metadata = authoredMetadata(manifest);
  for (const field of ['labels', 'annotations']) dropKeys(metadata, field, whyDropped, dropped);
  const cascades = finalizersOf(manifest.body).some((name) => name.startsWith('resources-finalizer.'));
  if (!cascades) metadata.annotations = { ...recordAt(metadata, 'annotations'), [DELETION_STRATEGY]: 'orphan' };
  return metadata;
}
