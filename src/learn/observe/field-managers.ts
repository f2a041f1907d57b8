// Tells what a manifest declared from what a controller did at run time.
import type { ExistingObject } from '../../diagnose/live/observed-object.ts';
import { DEPLOYER_MANAGERS } from '../../engine/adopt/former-managers.ts';
import { entriesOwning, MANAGER, ownsContent } from '../../kube/managed-fields.ts';
import { compareText, distinct } from '../../model/collections.ts';

export function isDeployerManager(manager: string): boolean {
  return manager === MANAGER || manager.startsWith('kubectl') || DEPLOYER_MANAGERS.includes(manager);
}

/** The managers that have written more than metadata and status. */
function authorsOf({ live }: ExistingObject): string[] {
  return distinct(live.metadata.managedFields?.filter(ownsContent).map(({ manager }) => manager) ?? []);
}

/** Whether a finalizer came with the object: a deployer wrote it, or the only manager of the object's content did. */
export function isDeclaredBy(object: ExistingObject, managers: readonly string[]): boolean {
  const authors = authorsOf(object);
  return managers.some((manager) => isDeployerManager(manager) || (authors.length === 1 && authors[0] === manager));
}

/** Whether a controller created an object that has an owner. It may also have adopted one from a manifest. */
export function isMadeByController(object: ExistingObject): boolean {
  const linkers = entriesOwning(object.live.metadata, 'metadata', 'ownerReferences').map(({ manager }) => manager);
  const controllers = linkers.filter((manager) => !isDeployerManager(manager));
  const authors = authorsOf(object);
  if (authors.length > 0) return controllers.some((manager) => authors.includes(manager));
  return (
    controllers.length > 0 && !object.live.metadata.managedFields?.some(({ manager }) => isDeployerManager(manager))
  );
}

/** The managers of an object's content that are not deployers. */
export function controllersWriting(object: ExistingObject): string[] {
  const authors = authorsOf(object);
  return authors.some(isDeployerManager) ? [] : authors.sort(compareText);
}
