import { stands } from '../../graph/lifecycle.ts';
import type { Plan } from '../../graph/plan.ts';
import { deletesTarget, patchFinder } from '../../model/eno/patch.ts';
import { Yields } from '../../model/graph.ts';
import { BY_TIDEWAY } from './plan-options.ts';

/** Where nothing else orders a Patch and the manifest of its target, they must still not race. */
export function linkPatches(plan: Plan): void {
  const written = plan.lives.filter((life) => !stands(life));
  const patchOf = patchFinder(written.map(({ object }) => object));
  for (const manifest of written) {
    const object = patchOf(manifest.object);
    const patch = object && plan.livesOf(object)[0];
    if (!patch) continue;
    const [first, second, because] = deletesTarget(object)
      ? [patch, manifest, 'An object that a Patch deletes is made again afterwards.']
      : [manifest, patch, 'A Patch follows the manifest of its target.'];
    const reason = { kind: 'order', because, imposedBy: BY_TIDEWAY } as const;
    plan.wait(second.applied, [first.applied], reason, { yields: Yields.asHint });
  }
}
