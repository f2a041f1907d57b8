import {
  authoredMetadata,
  dropKeys,
  dropWhole,
  type Conversion,
  type Converter,
} from '../../controller-runtime/converter.ts';
import { HELM_RELEASE } from '../../kube/gitops-types.ts';
import { releaseNameOf, skipsCrds } from '../../kube/helm-releases.ts';
import { shortenedReleaseName } from '../../load/sources/flux/helm-release.ts';
import {
  listAt,
  recordAt,
  saysSomething,
  scalarAt,
  textAt,
  toJsonText,
  valueAt,
  type JsonObject,
} from '../../model/json.ts';
import { nameOf, typeOf, type Manifest } from '../../model/object.ts';
import { API_VERSION } from '../api/types.ts';
import { DroppedFields, otherFields, UNSUPPORTED } from './dropped-fields.ts';
import { convertRepository, referredTo, SOURCE_GROUP, sourceReferenceOf, valueFilesOf } from './flux-source.ts';
import { withoutEmpty } from './source-fields.ts';

const ACTIONS = ['install', 'upgrade', 'rollback', 'uninstall', 'test'];
const CONVERTED = `chart chartRef interval releaseName targetNamespace storageNamespace values valuesFrom dependsOn
  serviceAccountName kubeConfig suspend driftDetection`.split(/\s+/);
const NO_ROLLBACK = 'a Composition retries without limit, and never rolls back';

/** The settings that change how a release is run, and not what is applied or deleted. Any other needs a review. */
const HARMLESS = new Map(
  Object.entries({
    [NO_ROLLBACK]: 'remediation strategy cleanupOnFail',
    'a Composition waits for its objects, without limit': 'timeout disableWait disableWaitForJobs waitStrategy',
    'a Composition runs no tests': 'enable ignoreFailures filters',
    'the Namespace must exist, or be among the objects': 'createNamespace',
    [UNSUPPORTED]: `maxHistory persistentClient keepHistory replace force recreate serverSideApply postRenderStrategy
      disableOpenAPIValidation chartNameChangeStrategy`,
  }).flatMap(([because, fields]) => fields.split(/\s+/).map((field) => [field, because])),
);

export const FLUX: Converter = {
  handover:
    'To retire a HelmRelease without an uninstall, suspend the Kustomization that applies it, and then the HelmRelease ' +
    '(`flux suspend helmrelease NAME`). Delete it only while it is suspended. Each Composition here acts as its ' +
    'serviceAccountName, or as `default`, which has no rights until you bind a role to it. It always repairs drift, ' +
    "and updates the chart's CRDs. Flux's sources are left out once a Composition names their repository.",
  convert(manifest, input): Conversion | undefined {
    if (typeOf(manifest) === HELM_RELEASE) return convertRelease(manifest, input);
    if (manifest.group !== SOURCE_GROUP) return undefined;
    const isUser = (each: Manifest, reference = sourceReferenceOf(each).reference): boolean =>
      textAt(reference, 'name') === manifest.name && referredTo(reference, each, input) === manifest;
    if (!input.some((each) => typeOf(each) === HELM_RELEASE && isUser(each))) return undefined;
    const drops = new DroppedFields();
    if (!convertRepository(manifest, drops)) return undefined;
    const isStillUsed = input.some((each) => isUser(each, valueAt(each.body, 'spec', 'sourceRef') ?? null));
    return { objects: isStillUsed ? [manifest.body] : [], dropped: drops.dropped };
  },
};

function convertRelease(manifest: Manifest, input: readonly Manifest[]): Conversion {
  const spec = recordAt(manifest.body, 'spec');
  const { reference, at } = sourceReferenceOf(manifest);
  if (!reference) return dropWhole('it names no chart; if it is a patch, import the built overlay');
  const source = referredTo(reference, manifest, input);
  if (!source) {
    return dropWhole(
      `the input must hold its ${textAt(reference, 'kind')} ${textAt(reference, 'name')}, and only once`,
    );
  }
  // What is dropped of the source is named at the source.
  const [drops, ofSource] = [new DroppedFields(), new DroppedFields()];
  const repository = convertRepository(source, ofSource);
  if (!repository) return dropWhole(`a Composition cannot read its ${nameOf(source)}`);
  if (repository.secretRef && source.namespace && source.namespace !== manifest.namespace) {
    const secret = `${source.namespace}/${textAt(repository, 'secretRef', 'name')}`;
    drops.note([...at, 'namespace'], `copy the Secret ${secret} into the namespace of the Composition`);
  }

  const [chart, chartAt] = [recordAt(spec, 'chart', 'spec'), ['spec', 'chart', 'spec']];
  const isInGit = source.kind === 'GitRepository';
  const releaseName = shortenedReleaseName(releaseNameOf(manifest));
  const release = withoutEmpty({
    releaseName: releaseName === manifest.name ? undefined : releaseName,
    valueFiles: valueFilesOf(chart, isInGit, chartAt, drops),
    valuesFrom: spec.valuesFrom,
    values: spec.values,
    skipCRDs: skipsCrds(manifest),
  });
  drops.holdOthers(chart, chartAt, [
    'chart',
    'version',
    'sourceRef',
    'interval',
    'reconcileStrategy',
    'valuesFile',
    'valuesFiles',
  ]);
  const interval = chart.interval ?? repository.interval ?? spec.interval;
  const named = { ...repository, ...withoutEmpty({ name: chart.chart, version: scalarAt(chart, 'version') }) };
  const converted = isInGit
    ? { git: { ...repository, path: chart.chart, interval, helm: release } }
    : { chart: { repository: undefined, name: undefined, version: undefined, ...named, interval, ...release } };

  checkSettings(manifest, drops);
  // Flux has already substituted the variables of an object that comes from the cluster.
  if (!valueAt(manifest.body, 'metadata', 'uid') && /\$\{\w+/.test(toJsonText([spec, repository]))) {
    drops.hold(
      ['spec'],
      'it has a ${VARIABLE}, and must be imported from the cluster if a Kustomization sets that',
      'any substitution',
    );
  }
  const dependsOn = listAt(spec, 'dependsOn').map((each, index) => {
    drops.holdOthers(each, ['spec', 'dependsOn', index], ['name', 'namespace']);
    return { name: textAt(each, 'name'), namespace: textAt(each, 'namespace') };
  });
  drops.holdOthers(spec.kubeConfig, ['spec', 'kubeConfig'], ['secretRef']);
  // A Composition can never change its cluster, so one for another cluster must say so from the start.
  const secretRef = valueAt(spec, 'kubeConfig', 'secretRef') ?? { name: `${manifest.name}-kubeconfig` };
  const metadata = authoredMetadata(manifest);
  // A Kustomization would take the Composition for its own.
  const whyDropped = (key: string): string | undefined =>
    /(^|\.)fluxcd\.io\//.test(key) ? 'it is for Flux' : undefined;
  for (const field of ['labels', 'annotations']) dropKeys(metadata, field, whyDropped, drops.dropped);
  const rest = withoutEmpty({
    targetNamespace: spec.targetNamespace,
    serviceAccountName: spec.serviceAccountName,
    dependsOn,
    kubeConfig: saysSomething(spec.kubeConfig) && { secretRef },
    adopt: true,
    suspend: spec.suspend === true || drops.needsReview || ofSource.needsReview,
  });
  const composition = { apiVersion: API_VERSION, kind: 'Composition', metadata, spec: { ...converted, ...rest } };
  return { objects: [composition], dropped: drops.dropped };
}

function checkSettings(manifest: Manifest, drops: DroppedFields): void {
  const { body, namespace } = manifest;
  const spec: JsonObject = recordAt(body, 'spec');
  const drop = (...path: string[]): void => {
    const because = path[0] === 'rollback' ? NO_ROLLBACK : HARMLESS.get(path.at(-1)!);
    if (because) drops.note(['spec', ...path], because);
    else drops.hold(['spec', ...path], UNSUPPORTED);
  };
  for (const field of otherFields(spec, [...CONVERTED, ...ACTIONS])) drop(field);
  for (const action of ACTIONS) {
    for (const field of otherFields(spec[action], ['crds', 'skipCRDs', 'deletionPropagation'])) drop(action, field);
  }
  const crds = textAt(spec, 'upgrade', 'crds');
  if (skipsCrds(manifest) && crds === 'CreateReplace')
    drops.note(['spec', 'upgrade', 'crds'], "the chart's CRDs are never applied");
  if (!skipsCrds(manifest) && crds && crds !== 'CreateReplace')
    drops.note(['spec', 'upgrade', 'crds'], "the chart's CRDs are always applied");
  if (textAt(spec, 'uninstall', 'deletionPropagation') === 'orphan') drop('uninstall', 'deletionPropagation');
  if (saysSomething(valueAt(spec, 'driftDetection', 'ignore')))
    drops.hold(['spec', 'driftDetection', 'ignore'], 'those fields would be set back');
  if (/warn|disabled/.test(textAt(spec, 'driftDetection', 'mode') ?? ''))
    drops.note(['spec', 'driftDetection', 'mode'], 'drift is always repaired');
  if (saysSomething(valueAt(spec, 'chart', 'metadata')))
    drops.note(['spec', 'chart', 'metadata'], 'there is no HelmChart');
  const [storage, target] = ['storageNamespace', 'targetNamespace'].map((field) => textAt(spec, field) || namespace);
  if (storage !== target) {
    drops.note(
      ['spec', 'storageNamespace'],
      `the release's record is not in ${target}, so only its objects are taken over; delete its Secrets afterwards`,
    );
  }
}
