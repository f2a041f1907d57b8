import type { Site } from '../../engine/site.ts';
import { standingOf, type StackStanding } from '../../engine/standing.ts';
import type { StackId } from '../../model/stack.ts';

export function noSuchStack({ name, namespace }: StackId): Error {
  return new Error(`There is no stack ${name} in namespace ${namespace}. \`tideway status -A\` lists all.`);
}

export async function findStanding(site: Site, id: StackId): Promise<StackStanding> {
  const standing = await standingOf(site, id);
  if (!standing) throw noSuchStack(id);
  return standing;
}
