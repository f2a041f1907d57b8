// Which hosts and paths an Ingress asks of its controller, whichever that is.
import { INGRESS_CLASS } from '../../kube/snapshot/records.ts';
import type { Snapshot } from '../../kube/snapshot/snapshot.ts';
import { listAt, textAt } from '../../model/json.ts';
import type { KubeObject } from '../../model/object.ts';

const DEFAULT_CLASS = 'ingressclass.kubernetes.io/is-default-class';
/** These share a host and a path on purpose, and divide its requests by weight, header or port. */
const SHARES = /\/(canary|mergeable-ingress-type|conditions\..*|router\.entrypoints)$/;

/** An Ingress that names no class gets the cluster's default one. */
function classOfIngress({ body, annotations }: KubeObject, snapshot: Snapshot): string | undefined {
  return (
    textAt(body, 'spec', 'ingressClassName') ??
    annotations['kubernetes.io/ingress.class'] ??
    snapshot.ofType(INGRESS_CLASS).find((one) => one.annotations[DEFAULT_CLASS] === 'true')?.name
  );
}

export function routesOf(ingress: KubeObject, snapshot: Snapshot): string[] {
  if (Object.keys(ingress.annotations).some((annotation) => SHARES.test(annotation))) return [];
  const className = classOfIngress(ingress, snapshot);
  return listAt(ingress.body, 'spec', 'rules').flatMap((rule) => {
    const host = textAt(rule, 'host');
    const paths = listAt(rule, 'http', 'paths').map((path) => textAt(path, 'path') || '/');
    const routes = host ? (paths.length > 0 ? paths : ['/']).map((path) => host + path) : [];
    return routes.map((route) => (className ? `${route} in the class ${className}` : route));
  });
}
