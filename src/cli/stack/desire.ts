import { loadDesired as load } from '../../app/load-desired.ts';
import type { LoadOptions } from '../../load/input.ts';
import type { DesireFlags } from '../options/stack.ts';
import { printWarning } from '../terminal/output.ts';

/** Reads the user's files with no cluster. It prints a warning for each source that is unread. */
export async function loadDesired(
  options: Omit<LoadOptions, 'as'>,
  { order }: Pick<DesireFlags, 'order'>,
): ReturnType<typeof load> {
  const loaded = await load(options, order);
  for (const { message } of loaded.input.remarks.unread) printWarning(message);
  return loaded;
}
