import { matchesLabelSelector } from '../../kube/label-selector.ts';
import { failsClosed, WEBHOOK_TYPES, webhookServiceOf } from '../../kube/webhooks.ts';
import { cached } from '../../model/collections.ts';
import { listAt, textAt, textsAt, valueAt, type Json, type Path } from '../../model/json.ts';
import { anyOf, type Guard, type NeedCondition } from '../../model/need.ts';
import { groupKindOf, nameOf, typeOf, type KubeObject, type StringMap } from '../../model/object.ts';
import { startsPodsNow } from '../../model/workload.ts';
import { byKubernetes, type NeedsBuilder } from '../builder/needs-builder.ts';
import { finalizerOf } from './operator-needs.ts';
import type { ServiceBackends } from './service-backends.ts';

const GROUP = 'admissionregistration.k8s.io';

/** A webhook or a policy that refuses every request it matches while its backend is missing. */
interface AdmissionCheck {
  readonly guard: KubeObject;
  readonly path: Path;
  readonly because: string;
  readonly rules: readonly Json[];
  /** The objects that hold `namespaceSelector`, `objectSelector`, `matchPolicy` and `matchConditions`. */
  readonly filters: readonly (Json | undefined)[];
  readonly backends: readonly NeedCondition[];
}

interface Request {
  readonly operation: 'CREATE' | 'UPDATE' | 'DELETE';
  readonly group: string;
  readonly version: string;
  readonly plural: string;
}

export function admissionGuards(builder: NeedsBuilder, backends: ServiceBackends): void {
  for (const check of [...webhooksIn(builder, backends), ...policiesIn(builder)]) {
    if (check.backends.length > 0) addGuards(builder, check);
  }
}

function webhooksIn({ index }: NeedsBuilder, backends: ServiceBackends): AdmissionCheck[] {
  return WEBHOOK_TYPES.flatMap((type) => index.ofType(type)).flatMap((guard) =>
    listAt(guard.body, 'webhooks').flatMap((webhook, position) => {
      if (!failsClosed(webhook)) return [];
      return {
        guard,
        path: ['webhooks', position],
        because: `Webhook ${textAt(webhook, 'name')} of ${nameOf(guard)} fails closed on it.`,
        rules: listAt(webhook, 'rules'),
        filters: [webhook],
        backends: backends.of(guard, webhookServiceOf(webhook)),
      };
    }),
  );
}

function policiesIn({ index }: NeedsBuilder): AdmissionCheck[] {
  return index.ofType(`ValidatingAdmissionPolicyBinding.${GROUP}`).flatMap((guard) => {
    const spec = guard.body.spec;
    const [policy] = index.find(guard, `ValidatingAdmissionPolicy.${GROUP}`, textAt(spec, 'policyName') ?? '');
    const constraints = valueAt(policy?.body, 'spec', 'matchConstraints');
    const narrowed = [constraints, valueAt(spec, 'matchResources')].some((match) =>
      valueAt(match, 'excludeResourceRules'),
    );
    const denies = textAt(spec, 'paramRef', 'parameterNotFoundAction') === 'Deny';
    if (!policy || !denies || narrowed || valueAt(spec, 'matchResources', 'resourceRules')) return [];
    if (!failsClosed(policy.body.spec)) return [];

    const type = typeOf(groupKindOf(valueAt(policy.body, 'spec', 'paramKind')));
    const name = textAt(spec, 'paramRef', 'name') ?? '';
    const parameters = index.find(guard, type, name, textAt(spec, 'paramRef', 'namespace'));
    return {
      guard,
      path: ['spec', 'paramRef'],
      because: `${nameOf(guard)} denies it while its parameters are missing.`,
      rules: listAt(constraints, 'resourceRules'),
      filters: [constraints, valueAt(spec, 'matchResources'), policy.body.spec],
      backends: parameters.length > 0 ? [anyOf(parameters, 'exists')] : [],
    };
  });
}

function addGuards(builder: NeedsBuilder, check: AdmissionCheck): void {
  const { index } = builder;
  const { guard, path, because, filters } = check;
  // Match conditions depend on the whole request, which a static check does not have.
  const doubt = filters.some((filter) => listAt(filter, 'matchConditions').length > 0) ? 'hint' : undefined;
  const namespaces = new Map<string, boolean>();
  const add = (subject: KubeObject, blocks: Guard['blocks'], labels: StringMap): void => {
    if (subject.cluster !== guard.cluster) return;
    if (!filters.every((filter) => matchesLabelSelector(valueAt(filter, 'objectSelector'), labels))) return;
    const namespace = subject.type === 'Namespace' ? subject.name : subject.namespace;
    if (!cached(namespaces, namespace, () => selectsNamespace(builder, check, namespace))) return;
    const reason = { ...byKubernetes(because, { object: guard, path }, [subject, guard]), code: 'webhook-unavailable' };
    for (const backend of check.backends) builder.guards.push({ guard, subject, blocks, backend, reason, doubt });
  };

  for (const sample of index.samples()) {
    // Kubernetes never sends admission objects to a webhook, so that a broken webhook can always be removed.
    if (sample.group === GROUP) continue;
    const type = { group: sample.group, version: sample.version, plural: index.pluralOf(sample) };
    const matches = (operation: Request['operation']): boolean =>
      matchesRules(check, { ...type, operation }, sample.namespace !== '');
    const [create, update, remove] = [matches('CREATE'), matches('UPDATE'), matches('DELETE')];
    for (const subject of create || update || remove ? index.ofType(sample.type) : []) {
      if (create) add(subject, 'apply', subject.labels);
      if (remove) add(subject, 'delete', subject.labels);
      if (update && finalizerOf(builder, subject)) add(subject, 'release', subject.labels);
    }
  }
  if (!matchesRules(check, { operation: 'CREATE', group: '', version: 'v1', plural: 'pods' }, true)) return;
  for (const { object, podLabels } of index.workloads.filter(startsPodsNow)) {
    if (object.type !== 'Pod') add(object, 'admit', podLabels);
  }
}

function matchesRules({ rules, filters }: AdmissionCheck, request: Request, namespaced: boolean): boolean {
  const exact = filters.some((filter) => textAt(filter, 'matchPolicy') === 'Exact');
  return rules.some((rule) => {
    const lists = (field: string, ...wanted: string[]): boolean =>
      textsAt(rule, field).some((entry) => entry === '*' || wanted.includes(entry));
    return (
      lists('operations', request.operation) &&
      lists('apiGroups', request.group) &&
      lists('resources', request.plural, `${request.plural}/*`, '*/*') &&
      (!exact || lists('apiVersions', request.version)) &&
      textAt(rule, 'scope') !== (namespaced ? 'Cluster' : 'Namespaced') &&
      valueAt(rule, 'resourceNames') === undefined
    );
  });
}

function selectsNamespace(
  { index }: NeedsBuilder,
  { guard, filters, backends }: AdmissionCheck,
  name: string,
): boolean {
  if (name === '') return true;
  const [declared] = index.find(guard, 'Namespace', name);
  const labels = { ...declared?.labels, 'kubernetes.io/metadata.name': name };
  return filters.every((filter) => {
    const selector = valueAt(filter, 'namespaceSelector');
    // Charts often expect the installer to put an opt-out label on the webhook's own namespace.
    const mayOptOut =
      !declared &&
      backends[0]?.targets[0]?.namespace === name &&
      listAt(selector, 'matchExpressions').some((expression) => !((textAt(expression, 'key') ?? '') in labels));
    return !mayOptOut && matchesLabelSelector(selector, labels);
  });
}
