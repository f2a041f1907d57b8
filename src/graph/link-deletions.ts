import { isPreexisting } from './lifecycle.ts';
import type { Plan } from './plan.ts';

/** Adds the deletions that no deployer sends: those by a hook's command, and by deleting a Namespace or a CRD. */
export function addCascades(plan: Plan): void {
  const { effects, containments } = plan.input.knowledge;
  for (const { actor, does, target, reason } of plan.input.phase === 'teardown' ? effects : []) {
    const life = plan.lifecyclesOf(target).find(isPreexisting);
    for (const run of life && does === 'delete' ? plan.lifecyclesOf(actor) : []) {
      if (!isPreexisting(run)) plan.remove(life!, plan.admitted(run), { ...reason, kind: 'order' });
    }
  }
  for (const { container: holder, members, reason } of containments) {
    const removal = plan.lifecyclesOf(holder).find(isPreexisting)?.removal;
    if (!removal) continue;
    const cascade = { ...reason, kind: 'order' } as const;
    const lives = members.flatMap((member) => plan.lifecyclesOf(member).find(isPreexisting) ?? []);
    const gone = lives.map((life) => plan.remove(life, removal.deleting, cascade).gone);
    plan.wait(removal.gone, gone, { ...cascade, because: `A ${holder.kind} is not gone until it is empty.` });
  }
}

/** Each deletion starts with the first of its causes. */
export function linkCauses(plan: Plan): void {
  for (const { removal } of plan.lifecycles) {
    if (!removal) continue;
    const { deleting: event, causes } = removal;
    const [reason] = causes.values();
    plan.gates.push({ event, on: [...causes.keys()], count: 1, reason: reason!, reasonFor: causes });
  }
}
