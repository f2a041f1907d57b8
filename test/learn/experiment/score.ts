// Holds what an experiment found against the hidden needs. It shares no code with the search.
import { clusterWith, manifestsFor, randomStack, settled, type HiddenNeed, type HiddenStack } from './hidden-stack.ts';
import { searchOnModel } from './modelled-trials.ts';

export const textOf = ({ subject, to, targets }: HiddenNeed) => `${subject} ${to} ${targets.toSorted().join('|')}`;

export function needsIn({ needs, objects }: any): HiddenNeed[] {
  return needs.map((need) => ({
    ...need,
    subject: objects[need.subject].name,
    targets: need.targets.map((target) => objects[target].name),
  }));
}

function followsFrom(names: string[], needs: HiddenNeed[], { subject, to, targets, state }: HiddenNeed): boolean {
  if (to !== 'delete') return !settled(names, needs, targets).has(`${subject} ${to === 'apply' ? 'exists' : 'ready'}`);
  if (state === 'gone') {
    const earlier = new Set([subject]);
    for (const name of earlier)
      for (const other of needs) if (other.subject === name && other.state === 'gone') earlier.add(other.targets[0]);
    return targets.some((target) => earlier.has(target));
  }
  return needs.some(
    (other) =>
      other.subject === subject &&
      other.to === to &&
      other.state === state &&
      other.targets.every((target) => targets.includes(target)),
  );
}

/** A need is invented if it does not follow, if it lists an alternative too many, or if some install goes against it. */
function isInvented(names: string[], hidden: HiddenNeed[], need: HiddenNeed): boolean {
  const { subject, to, targets, state } = need;
  const fewer = targets.map((one) => ({ ...need, targets: targets.filter((target) => target !== one) }));
  if (!followsFrom(names, hidden, need) || fewer.some((each) => followsFrom(names, hidden, each))) return true;
  if (state !== 'ready') return false;
  return hidden.some((other) => {
    const facts = settled(names, hidden, other.targets);
    const isReached = facts.has(`${subject} ${to === 'apply' ? 'exists' : 'ready'}`);
    return isReached && !targets.some((target) => facts.has(`${target} ready`));
  });
}

export async function scoreOf(stack: HiddenStack, onEvent?: (event: any) => void) {
  const { clock, contents, run } = await clusterWith(stack);
  const before = contents();
  const result = await clock.run(run(manifestsFor(stack), { onEvent }));
  const faults = [result.stoppedBy, result.leftBehind, ...contents().filter((one) => !before.includes(one))];
  return { ...compared(stack, result), faults: faults.filter(Boolean), result };
}

export async function scoreOnModel(stack: HiddenStack) {
  return { ...compared(stack, await searchOnModel(stack)), faults: [] };
}

function compared(stack: HiddenStack, result: any) {
  const [names, found] = [Object.keys(stack.kinds), needsIn(result)];
  let basis = stack.needs;
  for (const need of stack.needs.filter(({ isStated }) => !isStated)) {
    const others = basis.filter((other) => other !== need);
    if (followsFrom(names, others, need)) basis = others;
  }
  const sought = basis.filter(({ isStated }) => !isStated);
  const taught = [...found, ...stack.needs.filter(({ isStated }) => isStated)];
  const foundAs = (need: HiddenNeed) => found.find((other) => textOf(other) === textOf(need));
  return {
    trials: result.trials,
    sought: sought.length,
    missed: sought.filter((need) => !followsFrom(names, taught, need)).map(textOf),
    invented: found
      .filter((need) => isInvented(names, stack.needs, need))
      .map((need) => `${textOf(need)} ${need.state}`),
    saidExists: sought.filter(
      (need) =>
        need.state === 'ready' &&
        need.targets.some((one) => stack.kinds[one] !== 'ConfigMap') &&
        foundAs(need)?.state === 'exists',
    ).length,
    /** The target only had to exist, but was always ready first. */
    saidReady: sought.filter((need) => need.state === 'exists' && foundAs(need)?.state === 'ready').length,
  };
}

/** Without a size, a stack has from 3 to 10 objects. */
export const stackOfSeed = (seed: number, size = 3 + (seed % 8)) => randomStack(seed, size);
