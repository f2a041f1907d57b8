import { API_SERVICE } from '../../kube/webhooks.ts';
import { textAt, valueAt } from '../../model/json.ts';
import { groupKindOf, typeOf } from '../../model/object.ts';
import { byKubernetes, type NeedsBuilder } from '../builder/needs-builder.ts';
import { BINDING_TYPES, roleReferenceOf } from './rbac.ts';
import type { ServiceBackends } from './service-backends.ts';

export function aggregationNeeds(builder: NeedsBuilder, backends: ServiceBackends): void {
  const { index } = builder;
  for (const guard of index.ofType(API_SERVICE)) {
    const at = { object: guard, path: ['spec', 'service'] };
    const because = `A namespace cannot finish terminating while APIService ${guard.name} does not answer.`;
    for (const backend of backends.of(guard, valueAt(guard.body, ...at.path))) {
      const available = byKubernetes('An APIService is Available only while its backend answers.', at);
      builder.need({ subject: guard, to: 'ready', ...backend, reason: available });
      for (const subject of index.within(guard, 'Namespace')) {
        const reason = { ...byKubernetes(because, at, [subject, guard]), code: 'apiservice-unavailable' };
        builder.guards.push({ guard, subject, blocks: 'release', backend, reason });
      }
    }
  }
}

/** Adds the references by name of autoscalers, Ingresses, token Secrets and role bindings. */
export function plainReferences(builder: NeedsBuilder): void {
  const { index } = builder;
  const forStatus = { to: 'ready', role: 'status', state: 'exists' } as const;
  const asHint = { to: 'apply', state: 'exists', doubt: 'hint' } as const;
  for (const subject of index.ofType('HorizontalPodAutoscaler.autoscaling')) {
    const at = { object: subject, path: ['spec', 'scaleTargetRef'] };
    const target = valueAt(subject.body, ...at.path);
    const reason = byKubernetes('An autoscaler reports failure while its target is missing.', at);
    const name = textAt(target, 'name') ?? '';
    builder.refer({ subject, ...forStatus, type: typeOf(groupKindOf(target)), name, reason });
  }
  for (const subject of index.ofType('Ingress.networking.k8s.io')) {
    const at = { object: subject, path: ['spec', 'ingressClassName'] };
    const name = textAt(subject.body, ...at.path);
    const reason = byKubernetes('An Ingress gets its address from the controller of its class.', at);
    if (name) builder.refer({ subject, ...forStatus, type: 'IngressClass.networking.k8s.io', name, reason });
  }
  for (const subject of index.ofType('Secret')) {
    const name = subject.annotations['kubernetes.io/service-account.name'];
    if (!name || textAt(subject.body, 'type') !== 'kubernetes.io/service-account-token') continue;
    const reason = byKubernetes('A token Secret is removed if its service account does not exist.');
    builder.refer({ subject, ...asHint, type: 'ServiceAccount', name, reason });
  }
  const reason = byKubernetes('Only an administrator may bind a role that does not exist yet.');
  for (const subject of BINDING_TYPES.flatMap((type) => index.ofType(type))) {
    builder.refer({ subject, ...asHint, ...roleReferenceOf(subject), reason });
  }
}
