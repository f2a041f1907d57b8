import { textsAt, type JsonObject } from '../model/json.ts';

/** Finalizers that Kubernetes itself removes. */
const BUILT_IN_FINALIZER = /^(foregroundDeletion|orphan|kubernetes|([\w.-]+\.)?kubernetes\.io\/.*)$/;

/** The finalizers of an object that only an operator removes. */
export function operatorFinalizersOf(object: JsonObject): string[] {
  return textsAt(object, 'metadata', 'finalizers').filter((name) => !BUILT_IN_FINALIZER.test(name));
}
