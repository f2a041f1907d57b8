import { mkdirSync, writeFileSync } from 'node:fs';
import { join, posix } from 'node:path';
import { isWritten } from '../../deployers/own/bring-up.ts';
import { entriesOf } from '../../engine/desire.ts';
import { loadInput } from '../../load/input.ts';
import { downloadOrFail } from '../../load/remote/download.ts';
import { toJsonText } from '../../model/json.ts';
import { InputError, throwIfAny } from '../../model/problem.ts';
import type { Result } from '../compositions/api.ts';
import type { Context } from '../compositions/context.ts';
import type { Order, Output } from '../compositions/track.ts';
import { reworded } from '../compositions/wording.ts';
import { withRemote } from './git-access.ts';
import { desiredOf, targetNamespaceOf } from './output.ts';

/** No commit can hold a file there. */
const INLINE_VALUES = '.git/spec.git.helm.values';
const MOST_WARNINGS = 20;

/** Renders a commit as the command line renders a folder, with Applications followed. */
export function gitOutput(context: Context, { composition, record }: Order): Promise<Output> {
  const { git, allowEmpty } = composition.spec;
  const { path: stated, helm } = git!;
  const path = posix.join('.', stated);
  return withRemote(context, composition, async (remote, scratch) => {
    const root = join(scratch, 'repository');
    mkdirSync(root);
    record.commit = await remote.checkOut(root);
    if (helm?.values) writeFileSync(join(root, INLINE_VALUES), toJsonText(helm.values));
    const files = (helm?.valueFiles ?? []).map((file) => posix.join(file.startsWith('/') ? '.' : path, file));
    const options = {
      ...{ root, confined: true, follow: true, as: 'tideway' as const },
      // `-` alone would be standard input.
      paths: [`./${path}`],
      namespace: targetNamespaceOf(composition),
      release: helm?.releaseName ?? composition.metadata.name,
      values: [...files, ...(helm?.values ? [INLINE_VALUES] : [])],
      set: helm?.set,
    };
    const { root: stack, config, remarks } = await loadInput(options, downloadOrFail);
    throwIfAny(remarks.problems);
    const entries = entriesOf(stack, true);
    if (!allowEmpty && !entries.some(({ object, virtual }) => !virtual && isWritten(object))) {
      throw new InputError(`${path} has no objects at this commit. Set spec.allowEmpty if that is meant.`);
    }
    const results = remarks.unread
      .slice(0, MOST_WARNINGS)
      .map(({ message }): Result => ({ message: reworded(message), severity: 'warning' }));
    return { desired: desiredOf(entries, config.rules, composition, context.part), results };
  });
}
