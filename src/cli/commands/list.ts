import { run as status } from './status.ts';

export function run(flags: Parameters<typeof status>[1]): Promise<number> {
  return status(undefined, flags);
}
