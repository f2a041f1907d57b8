import { isPatch, patchedKindOf } from '../model/eno/patch.ts';
import { textAt } from '../model/json.ts';
import { groupVersionKindOf, keyOf, typeOf, type KubeObject, type Manifest, type Origin } from '../model/object.ts';
import { builtInType } from './built-in-types.ts';
import { typeDefinedBy } from './crd.ts';
import type { LiveObject } from './live-object.ts';

/** Whether a kind is namespaced, or `undefined` where that is not known. */
export type Scopes = (kind: { group: string; kind: string }) => boolean | undefined;

/** Looks up scopes in the built-in types and in the CRDs among the manifests. */
export function scopesOf(manifests: readonly Manifest[]): Scopes {
  const defined = new Map<string, boolean>();
  for (const manifest of manifests) {
    if (manifest.kind !== 'CustomResourceDefinition') continue;
    defined.set(typeDefinedBy(manifest), textAt(manifest.body, 'spec', 'scope') !== 'Cluster');
  }
  return (kind) => builtInType(kind.group, kind.kind)?.namespaced ?? defined.get(typeOf(kind));
}

export interface Destination {
  readonly namespace: string;
  readonly cluster?: string;
}

/** The key of a namespaced manifest at a destination. */
export function keyAt({ group, kind, name, namespace }: Manifest, where: Destination): string {
  return keyOf({ cluster: where.cluster, group, kind, name, namespace: namespace || where.namespace });
}

/** Gives a manifest its identity. One of an unknown kind keeps the namespace that it names, or none. */
export function place(manifest: Manifest, destination: Destination, scopes: Scopes): KubeObject {
  const { group, version, kind, name, labels, annotations, body, origin, template, step, lineOf } = manifest;
  const { cluster } = destination;
  const patched = isPatch(manifest) ? patchedKindOf(manifest) : undefined;
  const namespaced = scopes(patched ?? manifest);
  const namespace = namespaced === false ? '' : manifest.namespace || (namespaced ? destination.namespace : '');
  // Patches of a Service and of a Deployment may share a name.
  const key = keyOf({ cluster, group, kind: patched ? `${kind}:${typeOf(patched)}` : kind, namespace, name });
  const type = typeOf(manifest);
  const home = namespace || destination.namespace;
  return {
    cluster,
    group,
    version,
    kind,
    namespace,
    name,
    key,
    type,
    home,
    labels,
    annotations,
    body,
    origin,
    template,
    step,
    lineOf,
  };
}

/** Gives a live object the form of a manifest with its identity. */
export function placeLive(body: LiveObject, origin: Origin, destination?: Destination): KubeObject {
  const { name, namespace = '', labels, annotations } = body.metadata;
  const manifest = { ...groupVersionKindOf(body), name, namespace, body, origin };
  const metadata = { labels: labels ?? {}, annotations: annotations ?? {} };
  return place({ ...manifest, ...metadata }, destination ?? { namespace }, () => namespace !== '');
}

/** A Namespace that no manifest declares, and that the one at `origin` calls for. */
export function namespaceObject(name: string, origin: Origin, destination: Destination): KubeObject {
  const body = { apiVersion: 'v1', kind: 'Namespace', metadata: { name } };
  const manifest = { ...groupVersionKindOf(body), namespace: '', name, labels: {}, annotations: {}, body, origin };
  return place(manifest, destination, () => false);
}
