import { textsAt, type JsonObject } from '../model/json.ts';

/**
 * The finalizers that the API server and the controller managers remove. Other subdomains of kubernetes.io, such as
 * `snapshot.storage`, belong to add-ons, which can be uninstalled like any operator.
 */
const BUILT_IN_FINALIZERS = new Set([
  'orphan',
  'foregroundDeletion',
  'kubernetes',
  'customresourcecleanup.apiextensions.k8s.io',
  'networking.k8s.io/service-cidr-finalizer',
]);
const BUILT_IN_DOMAIN = /^((batch|resource|service)\.)?kubernetes\.io\//;

export function finalizersOf(object: JsonObject): string[] {
  return textsAt(object, 'metadata', 'finalizers');
}

export function isBuiltInFinalizer(name: string): boolean {
  return BUILT_IN_FINALIZERS.has(name) || BUILT_IN_DOMAIN.test(name);
}

/** The finalizers of an object that only an operator removes. */
export function operatorFinalizersOf(object: JsonObject): string[] {
  return finalizersOf(object).filter((name) => !isBuiltInFinalizer(name));
}
