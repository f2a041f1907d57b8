import { Option, type Command } from 'commander';
import { LOG_LEVELS, type LogLevel } from '../../controller-runtime/log.ts';
import type { Shard } from '../../controller-runtime/shard.ts';
import { each, matching, namespaceName } from './common.ts';
import type { MigrationFlags } from './stack.ts';

export interface SharedFlags extends MigrationFlags {
  readonly watchNamespace?: string[];
  readonly selector?: string[];
  readonly resourceFilter?: string;
  readonly logLevel: LogLevel;
}

/** The flags that `controller` obeys and `manifests` writes into the Deployment. Add a controller's own here. */
export function sharedOptions(): Option[] {
  return [
    new Option('--watch-namespace <name>', 'serve this namespace only; may be repeated').argParser(each(namespaceName)),
    new Option('--selector <key=value>', 'serve only objects with this label; may be repeated').argParser(
      each(matching(/^[\w./-]+=[\w.-]*$/, 'Write a label as key=value.')),
    ),
    new Option('--log-level <level>', 'the least that is logged').choices(LOG_LEVELS).default('info'),
    new Option('--wait-image <image>', 'the image, with sh, cp and a static sleep, in which pods wait').default(
      'busybox:1.37-musl',
    ),
    new Option('--resource-filter <cel>', 'of each Composition, serve only the objects for which this holds'),
    new Option('--trust-namespace <name>', 'its Compositions act as the controller; may be repeated').argParser(
      each(namespaceName),
    ),
    new Option('--runner <runner>', "where synthesizers run; `process` runs anyone's command as the controller")
      .choices(['pod', 'process'])
      .default('pod'),
    new Option('--allow-local-git', "let git URLs name folders on the controller's disk"),
    new Option('--migrating-field-managers <names>', 'take over the --migrating-fields of these; a comma list'),
    new Option('--migrating-fields <paths>', 'dotted prefixes, such as spec,metadata.labels'),
    new Option('--concurrency-limit <count>', 'the most syntheses at once')
      .argParser(matching(/^[1-9]\d{0,3}$/, 'Write a whole number from 1.'))
      .default('10'),
    new Option('--rollout-cooldown <duration>', 'the least time between two batches, or two deferred inputs')
      .argParser(matching(/^(\d+(\.\d+)?(ms|s|m|h))+$/, 'Write a duration such as 0s, 30s or 5m.'))
      .default('10s'),
  ];
}

export function shardOf({ watchNamespace = [], selector = [], resourceFilter }: SharedFlags): Shard {
  return {
    filter: resourceFilter,
    namespaces: watchNamespace,
    labels: Object.fromEntries(selector.map((term) => term.split('=') as [string, string])),
  };
}

/** The shared flags that the user gave, as arguments again. */
export function sharedArguments(command: Command): string[] {
  return sharedOptions().flatMap((option) => {
    if (command.getOptionValueSource(option.attributeName()) !== 'cli') return [];
    const values = [command.getOptionValue(option.attributeName()) as string | string[] | boolean].flat();
    return values.map((value) => (typeof value === 'boolean' ? `${option.long}` : `${option.long}=${value}`));
  });
}
