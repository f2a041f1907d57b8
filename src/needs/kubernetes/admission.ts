import { matchesLabelSelector } from '../../kube/label-selector.ts';
import { failsClosed, WEBHOOK_TYPES, webhookServiceOf } from '../../kube/webhooks.ts';
import { cached } from '../../model/collections.ts';
import { listAt, textAt, textsAt, toJsonText, valueAt, type Json, type Path } from '../../model/json.ts';
import { anyOf, type Guard, type NeedCondition } from '../../model/need.ts';
import { groupKindOf, nameOf, typeOf, type KubeObject, type StringMap } from '../../model/object.ts';
import { startsPodsNow } from '../../model/workload.ts';
import { byKubernetes, type NeedsBuilder } from '../builder/needs-builder.ts';
import { finalizerOf, givenFinalizer } from './operator-needs.ts';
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
  readonly revision?: Guard['revision'];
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

function webhooksIn(builder: NeedsBuilder, backends: ServiceBackends): AdmissionCheck[] {
  const closedIn = (manifest: KubeObject | undefined): Json[] => listAt(manifest?.body, 'webhooks').filter(failsClosed);
  return WEBHOOK_TYPES.flatMap((type) => builder.index.ofType(type)).flatMap((guard) => {
    const former = builder.formerOf(guard);
    const [before, now] = [closedIn(former), closedIn(guard)];
    const checkOf = (webhook: Json, revision?: Guard['revision']): AdmissionCheck => {
      const name = textAt(webhook, 'name');
      const position = listAt(guard.body, 'webhooks').findIndex((one) => textAt(one, 'name') === name);
      const which = revision === 'old' ? `The old webhook ${name}` : `Webhook ${name}`;
      return {
        guard,
        path: position < 0 ? ['webhooks'] : ['webhooks', position],
        because: `${which} of ${nameOf(guard)} fails closed on it.`,
        rules: listAt(webhook, 'rules'),
        filters: [webhook],
        backends: backends.of(guard, webhookServiceOf(webhook)),
        revision,
      };
    };
    const checks = [
      ...now.map((webhook) => checkOf(webhook, former && !before.some(isLike(webhook)) ? 'new' : undefined)),
      ...before.filter((webhook) => !now.some(isLike(webhook))).map((webhook) => checkOf(webhook, 'old')),
    ];
    for (const check of checks) if (check.revision !== 'old') addLastingNeeds(builder, check);
    return checks;
  });
}

/** Two revisions of a webhook are alike if they send the same requests to the same port. */
function isLike(webhook: Json): (other: Json) => boolean {
  const routeOf = (one: Json): string =>
    toJsonText([
      webhookServiceOf(one),
      ...['rules', 'namespaceSelector', 'objectSelector'].map((field) => valueAt(one, field)),
    ]);
  return (other) => routeOf(other) === routeOf(webhook);
}

/** A webhook whose port is dropped refuses every later request, even if this update sends none. */
function addLastingNeeds(builder: NeedsBuilder, { guard, path, backends }: AdmissionCheck): void {
  const reason = byKubernetes('Its webhook fails closed, and is called on that port.', { object: guard, path });
  for (const backend of backends.filter(({ content }) => content))
    builder.need({ subject: guard, to: 'ready', ...backend, doubt: 'hint', lasting: true, reason });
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
  const { path, because, filters, backends } = check;
  // Match conditions depend on the whole request, which a static check does not have.
  const doubt = filters.some((filter) => listAt(filter, 'matchConditions').length > 0) ? 'hint' : undefined;
  const { kind, imposedBy, at } = byKubernetes(because, { object: check.guard, path });
  const blockers = backends.map((backend) => {
    // Under a webhook that stays as it is, the old pods answer until the Service is written and leads past them.
    const isRerouted = !check.revision && backend.content && backend.state === 'ready' && builder.formerOf(check.guard);
    return isRerouted
      ? { guard: backends[0]!.targets[0]!, revision: 'new' as const, backend }
      : { guard: check.guard, revision: check.revision, backend };
  });
  builder.guards.add(function* () {
    for (const { subject, blocks } of requestsTo(builder, check)) {
      const refusal = { kind, because, imposedBy, at, objects: [subject, check.guard], code: 'webhook-unavailable' };
      const reason = blocks === 'release' ? givenFinalizer(builder, subject, refusal) : refusal;
      for (const { guard, revision, backend } of blockers) {
        if (guard !== subject) yield { guard, revision, subject, blocks, backend, reason, doubt };
      }
    }
  });
}

function* requestsTo(builder: NeedsBuilder, check: AdmissionCheck): Generator<Pick<Guard, 'subject' | 'blocks'>> {
  const { index } = builder;
  const { guard, filters } = check;
  const selectors = filters.flatMap((filter) => valueAt(filter, 'objectSelector') ?? []);
  const namespaces = new Map<string, boolean>();
  const selects = (subject: KubeObject, labels: StringMap): boolean => {
    if (subject.cluster !== guard.cluster) return false;
    if (!selectors.every((selector) => matchesLabelSelector(selector, labels))) return false;
    const namespace = subject.type === 'Namespace' ? subject.name : subject.namespace;
    return cached(namespaces, namespace, () => selectsNamespace(builder, check, namespace));
  };

  for (const sample of index.samples()) {
    // Kubernetes never sends admission objects to a webhook, so that a broken webhook can always be removed.
    if (sample.group === GROUP) continue;
    const type = { group: sample.group, version: sample.version, plural: index.pluralOf(sample) };
    const matches = (operation: Request['operation']): boolean =>
      matchesRules(check, { ...type, operation }, sample.namespace !== '');
    const [create, update, remove] = [matches('CREATE'), matches('UPDATE'), matches('DELETE')];
    for (const subject of create || update || remove ? index.ofType(sample.type) : []) {
      if (!selects(subject, subject.labels)) continue;
      if (builder.formerOf(subject) ? update || (create && isRecreated(subject)) : create)
        yield { subject, blocks: 'apply' };
      if (remove) yield { subject, blocks: 'delete' };
      if (update && finalizerOf(builder, subject)) yield { subject, blocks: 'release' };
    }
  }
  if (!matchesRules(check, { operation: 'CREATE', group: '', version: 'v1', plural: 'pods' }, true)) return;
  for (const { object, podLabels } of index.workloads.filter(startsPodsNow)) {
    if (object.type !== 'Pod' && selects(object, podLabels)) yield { subject: object, blocks: 'admit' };
  }
}

/** A hook is made anew for each run, so its write is no update. */
function isRecreated({ annotations }: KubeObject): boolean {
  return Object.keys(annotations).some((annotation) => annotation.endsWith('/hook'));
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
