import type { ApplyRequest } from '../../engine/prepare/prepare-apply.ts';
import type { Desired } from '../../engine/revision.ts';
import type { Composition } from './api.ts';
import type { Context } from './context.ts';

/** Emptiness is judged when an output is made, before a resource filter has taken its share. */
export function requestFor({ part }: Context, composition: Composition, desired: Desired): ApplyRequest {
  const { adopt, allowDelete } = composition.spec;
  return { id: part.stackOf(composition), desired, adopt, allowDelete, allowEmpty: true };
}
