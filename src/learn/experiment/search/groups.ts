// Chooses the objects that a trial withholds together.
import { range } from '../../../model/collections.ts';

/**
 * `odds[goal][object]` is the chance that the goal sticks without the object. A trial tells most about a goal whose
 * chance of sticking is one half, so this adds each object that brings the goals nearer to that, taken together.
 */
export function mostTellingGroup(odds: readonly Float32Array[], order: readonly number[]): number[] {
  const chances = new Float64Array(odds.length);
  const worth = (chance: number): number => Math.max(chance * (1 - chance), 0);
  return order.filter((object) => {
    let gain = 0;
    odds.forEach((row, goal) => (gain += worth(chances[goal]! + row[object]!) - worth(chances[goal]!)));
    if (gain <= 0) return false;
    odds.forEach((row, goal) => (chances[goal]! += row[object]!));
    return true;
  });
}

/** The numbers below `size`, in an order that depends on `round` alone. */
export function shuffled(size: number, round: number): number[] {
  const rankOf = (index: number): number => {
    const mixed = Math.imul(index + 1, 0x9e3779b1) ^ Math.imul(round + 1, 0x85ebca6b);
    return Math.imul(mixed ^ (mixed >>> 15), 0xc2b2ae35);
  };
  return range(size).sort((a, b) => rankOf(a) - rankOf(b));
}
