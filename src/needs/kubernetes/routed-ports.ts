import { listAt, numberAt, textAt, valueAt, type Json, type Path } from '../../model/json.ts';
import { anyOf } from '../../model/need.ts';
import type { KubeObject } from '../../model/object.ts';
import { byKubernetes, type NeedsBuilder } from '../builder/needs-builder.ts';
import { servicePort } from './service-backends.ts';

const ROUTE_TYPES = ['HTTP', 'GRPC', 'TLS', 'TCP', 'UDP'].map(
  (protocol) => `${protocol}Route.gateway.networking.k8s.io`,
);

/** An Ingress or a route lasts only while its Service has the port. Nothing waits for that, so it is only a hint. */
export function routedPortNeeds(builder: NeedsBuilder): void {
  if (!builder.options.former) return;
  const { index } = builder;
  const add = (subject: KubeObject, path: Path): void => {
    const backend = valueAt(subject.body, ...path);
    const port = numberAt(backend, 'port') ?? numberAt(backend, 'port', 'number') ?? textAt(backend, 'port', 'name');
    if (port === undefined || (textAt(backend, 'kind') ?? 'Service') !== 'Service') return;
    const services = index.find(subject, 'Service', textAt(backend, 'name') ?? '', textAt(backend, 'namespace'));
    const condition = builder.withContent(anyOf(services, 'exists'), servicePort(port));
    const reason = byKubernetes('It sends requests to that port.', { object: subject, path });
    if (condition.content) builder.need({ subject, to: 'ready', ...condition, doubt: 'hint', lasting: true, reason });
  };

  for (const ingress of index.ofType('Ingress.networking.k8s.io')) {
    add(ingress, ['spec', 'defaultBackend', 'service']);
    for (const path of withinRules(ingress.body, 'http', 'paths')) add(ingress, [...path, 'backend', 'service']);
  }
  for (const route of ROUTE_TYPES.flatMap((type) => index.ofType(type)))
    for (const path of withinRules(route.body, 'backendRefs')) add(route, path);
}

/** Returns the path of each item of a list that each of `spec.rules` has. */
function withinRules(body: Json, ...list: Path): Path[] {
  return listAt(body, 'spec', 'rules').flatMap((rule, outer) =>
    listAt(rule, ...list).map((_, inner) => ['spec', 'rules', outer, ...list, inner]),
  );
}
