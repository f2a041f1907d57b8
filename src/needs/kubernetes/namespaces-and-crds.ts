import { servedVersionsOf, storageVersionOf } from '../../kube/crd.ts';
import { isCustom } from '../../kube/group-kind.ts';
import { isHelmfileRelease } from '../../kube/helmfile-release.ts';
import { SYSTEM_NAMESPACES } from '../../kube/namespaces.ts';
import { API_SERVICE, conversionServiceOf } from '../../kube/webhooks.ts';
import { groupBy } from '../../model/collections.ts';
import { isPatch } from '../../model/eno/patch.ts';
import { valueAt } from '../../model/json.ts';
import { anyOf } from '../../model/need.ts';
import type { KubeObject } from '../../model/object.ts';
import { byKubernetes, byRule, guessAbout, provided, type NeedsBuilder } from '../builder/needs-builder.ts';
import { keyIn } from '../builder/object-index.ts';
import { definitionNeeds } from './crd-revisions.ts';
import type { ServiceBackends } from './service-backends.ts';
import { subscriptionsBringing, subscriptionsKnownToBring } from './subscriptions.ts';

const IN_NAMESPACE = byKubernetes('An object can be created only in a namespace that exists and is not terminating.');
const EMPTIES_NAMESPACE = byKubernetes('Deleting a namespace deletes everything in it.');
const OF_DEFINITION = byKubernetes('A kind is served only while its CRD is Established.');
const EMPTIES_DEFINITION = byKubernetes('Deleting a CRD deletes every object of its kind.');

export function namespaceNeeds(builder: NeedsBuilder): void {
  const { index, options } = builder;
  const namespaced = index.objects.filter((object) => object.namespace !== '' && !isHelmfileRelease(object));
  for (const members of groupBy(namespaced, (object) => keyIn(object, object.namespace)).values()) {
    const first = members[0]!;
    if (SYSTEM_NAMESPACES.has(first.namespace)) continue;
    const namespaces = index.find(first, 'Namespace', first.namespace);
    for (const container of namespaces) builder.containments.push({ container, members, reason: EMPTIES_NAMESPACE });
    if (namespaces.length === 0 && options.namespaces?.has(first.namespace)) continue;
    const need = { to: 'apply', state: 'exists', reason: IN_NAMESPACE } as const;
    if (namespaces.length === 0) builder.refer({ ...need, subject: first, type: 'Namespace', name: first.namespace });
    else for (const subject of members) builder.need({ subject, targets: namespaces, count: 1, ...need });
  }
}

/** A custom resource needs whatever serves its kind: a CRD, an APIService, or something that installs one. */
export function kindNeeds(builder: NeedsBuilder, backends: ServiceBackends): void {
  const { index, provisions } = builder;
  const custom = index.objects.filter((object) => isCustom(object) && !isPatch(object) && !isHelmfileRelease(object));
  for (const members of groupBy(custom, (object) => keyIn(object, object.type)).values()) {
    const first = members[0]!;
    const definitions = index.definitionsOf(first);
    const aggregators = index
      .find(first, API_SERVICE, `${first.version}.${first.group}`)
      .filter((service) => valueAt(service.body, 'spec', 'service'));
    const installers = provisions.ofKind(first);
    for (const container of definitions) builder.containments.push({ container, members, reason: EMPTIES_DEFINITION });

    const source =
      definitions.length > 0
        ? { ...anyOf(definitions, 'ready'), reason: OF_DEFINITION }
        : aggregators.length > 0
          ? { ...anyOf(aggregators, 'ready'), reason: byKubernetes('An APIService serves this kind.') }
          : installers[0] && {
              ...provided(installers),
              survives: true,
              reason: {
                ...byRule(installers[0].rule, `It installs the CRD of ${first.kind}.`),
                guess: guessAbout(installers),
              },
            };
    const known = source ?? subscriptionsKnownToBring(builder, first);
    if (!known && builder.options.snapshot?.serves(first) === undefined) {
      const message = `Nothing in the input defines ${first.type}; its CRD and operator are taken to be there.`;
      builder.assume(first.type, { code: 'external-kind', message, external: first.kind, object: first });
    }
    const need = known ?? (builder.options.snapshot?.serves(first) ? undefined : subscriptionsBringing(builder, first));
    if (!need) continue;
    for (const subject of members) {
      builder.need({ subject, to: 'apply', role: 'kind', ...need });
      definitionNeeds(builder, subject, definitions);
      if (definitions[0]) conversionNeeds(builder, backends, subject, definitions[0]);
    }
  }
}

function conversionNeeds(builder: NeedsBuilder, backends: ServiceBackends, subject: KubeObject, crd: KubeObject): void {
  const service = conversionServiceOf(crd.body);
  if (!service) return;
  // An object that exists is still stored in the old version, and has to be read before it is written.
  const former = builder.formerOf(subject) && builder.formerOf(crd);
  const isNewVersion = former !== undefined && !servedVersionsOf(former.body).includes(subject.version);
  if (storageVersionOf(crd.body) === subject.version && !isNewVersion) return;
  const because = `A webhook converts ${subject.version} to the version that is stored.`;
  const reason = byKubernetes(because, { object: crd, path: ['spec', 'conversion'] });
  for (const backend of backends.of(crd, service)) {
    builder.need({ subject, to: 'apply', ...backend, reason });
    builder.need({ subject, to: 'delete', ...backend, reason });
  }
}
