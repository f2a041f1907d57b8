import type { Command } from 'commander';
import { checkFilter } from '../../controllers/context/resource-filter.ts';
import { controllersFor, installManifests, type ControllerChoice } from '../../controllers/controllers.ts';
import { migrationOf, shardOf, sharedArguments, type SharedFlags } from '../options/flags.ts';
import { printManifests } from '../terminal/output.ts';

export function run(
  flags: SharedFlags & ControllerChoice & { namespace: string; image: string; crds?: boolean },
  command: Command,
): number {
  const { namespace, image, serveGrove } = flags;
  // Flags that the controller would refuse are refused here, and not in a crash loop.
  checkFilter(flags.resourceFilter);
  migrationOf(flags);
  printManifests(
    flags.crds
      ? controllersFor(flags).flatMap((controller) => controller.definitions)
      : installManifests({ namespace, image, serveGrove, shard: shardOf(flags), args: sharedArguments(command) }),
  );
  return 0;
}
