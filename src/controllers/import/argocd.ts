import {
  authoredMetadata,
  dropKeys,
  dropWhole,
  type Conversion,
  type Converter,
} from '../../controller-runtime/converter.ts';
import { finalizersOf } from '../../kube/finalizers.ts';
import { APPLICATION, IN_CLUSTER } from '../../kube/gitops-types.ts';
import { DELETION_STRATEGY } from '../../model/eno/annotations.ts';
import { isRecord, recordAt, textAt, textsAt, valueAt, type JsonObject } from '../../model/json.ts';
import { typeOf, type Manifest } from '../../model/object.ts';
import { listed } from '../../model/phrases.ts';
import { API_VERSION } from '../api/types.ts';
import { convertSource, isArtifact, sourcesOf } from './argocd-source.ts';
import { DroppedFields, otherFields, UNSUPPORTED } from './dropped-fields.ts';

/** Sync options that describe what Tideway does anyway. */
const IMPLIED_OPTIONS = ['ServerSideApply=true', 'PruneLast=true', 'ApplyOutOfSyncOnly=true', 'Validate=true'];

export const ARGO_CD: Converter = {
  handover:
    'To retire an Application without a cascade, turn its automated sync off, remove its ' +
    'resources-finalizer.argocd.argoproj.io finalizer and delete it (`argocd app delete NAME --cascade=false`), parents ' +
    'and ApplicationSets first. Import only the root of an app of apps: Tideway follows the Applications in it. Each ' +
    'Composition here acts as the account `default` of its namespace, which has no rights until you bind a role to it. ' +
    'A private repository needs a secretRef. A folder is read with its subfolders.',
  convert(manifest): Conversion | undefined {
    const type = typeOf(manifest);
    if (type === 'AppProject.argoproj.io') return dropWhole("the rights of a Composition's account take its place");
    if (type === 'ApplicationSet.argoproj.io')
      return dropWhole('keep it in git, under the path of a Composition, which follows it');
    return type === APPLICATION ? convertApplication(manifest) : undefined;
  },
};

/** Each source that Argo CD renders becomes a Composition. The first keeps the Application's name. */
function convertApplication(manifest: Manifest): Conversion {
  const spec = recordAt(manifest.body, 'spec');
  const sources = sourcesOf(manifest);
  const rendered = sources.filter(({ fields }) => fields.path || fields.chart || !fields.ref);
  if (rendered.length === 0 || sources.some(({ fields }) => !textAt(fields, 'repoURL'))) {
    return dropWhole('it has no source with a repoURL');
  }
  if (rendered.some(isArtifact)) return dropWhole('a Composition reads no OCI artifact but a chart');
  const drops = new DroppedFields();
  const nameAt = (index: number): string => (index === 0 ? manifest.name : `${manifest.name}-${index + 1}`);
  const converted = rendered.map((source, index) =>
    convertSource(source, sources, index === 0 ? undefined : manifest.name, drops),
  );
  if (rendered.length > 1) {
    const names = listed(rendered.map((_, index) => nameAt(index)));
    drops.note(
      ['spec', 'sources'],
      `they become the separate Compositions ${names}; add dependsOn if they need one`,
      'the common order',
    );
  }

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
  const metadata = metadataOf(manifest, drops);
  const objects = converted.map((source, index) => ({
    apiVersion: API_VERSION,
    kind: 'Composition',
    metadata: { ...metadata, name: nameAt(index) },
    spec: { ...source, targetNamespace, kubeConfig, adopt: true, allowEmpty, suspend },
  }));
  return { objects, dropped: drops.dropped };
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
    if (automated.prune !== true)
      drops.note([...at, 'automated', 'prune'], 'what leaves the source from now on is pruned');
    if (automated.selfHeal !== true) drops.note([...at, 'automated', 'selfHeal'], 'drift is always repaired');
  }
  textsAt(policy, 'syncOptions').forEach((option, index) => {
    if (IMPLIED_OPTIONS.includes(option)) return;
    const because =
      option === 'CreateNamespace=true'
        ? 'the Namespace must exist, or be among the objects'
        : `${option} is not supported`;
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
