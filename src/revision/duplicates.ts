import { isWritten } from '../deployers/tideway/apply-order.ts';
import { isHook, stagesOf, type Operation } from '../deployers/tideway/hook-annotations.ts';
import { groupBy } from '../model/collections.ts';
import { toJsonText } from '../model/json.ts';
import { fullNameOf } from '../model/object.ts';
import { problemAt, type Problem } from '../model/problem.ts';
import type { Entry } from './entry.ts';

const OPERATIONS: readonly Operation[] = ['install', 'upgrade', 'rollback', 'delete'];

/** The objects that are declared twice in a way that Tideway cannot run. `check --as tideway` and `apply` refuse them. */
export function duplicateProblems(entries: readonly Entry[]): Problem[] {
  const written = entries.filter(({ object }) => isWritten(object));
  return [...groupBy(written, ({ object }) => object.key).values()].flatMap((twins) =>
    twins.flatMap((entry, index) => {
      const rivals = twins.slice(0, index).filter(({ parent }, place) => place === 0 || parent === entry.parent);
      const rival = rivals.find((earlier) => !canCoexist(earlier, entry))?.object.origin;
      const { object } = entry;
      return rival
        ? problemAt(object.origin, `${fullNameOf(object)} is already declared at ${rival.file}:${rival.line}`)
        : [];
    }),
  );
}

/** Hooks may take turns under one name, and child stacks may share an object on which they agree. */
function canCoexist(a: Entry, b: Entry): boolean {
  const areHooks = isHook(a.object) && isHook(b.object);
  if (a.parent !== b.parent) return areHooks || toJsonText(a.object.body) === toJsonText(b.object.body);
  const meetIn = (operation: Operation): boolean =>
    stagesOf(a.object, operation).some((stage) => stagesOf(b.object, operation).includes(stage));
  return areHooks && !OPERATIONS.some(meetIn);
}
