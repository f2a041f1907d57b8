import { existsSync } from 'node:fs';
import { InvalidArgumentError, type Command } from 'commander';
import type { ChartOptions } from '../../load/config/chart-options.ts';
import { inGroup } from './help.ts';
import { repeated } from './repeated.ts';

/** The flags that mean what they mean to Helm and to helmfile. */
export function withChartFlags(command: Command): Command {
  return inGroup(command, 'chart', () =>
    command
      .option('--values <file>', 'a values file for a chart; - is standard input; may be repeated', valuesFiles)
      .option('--set <key=value>', 'a value for a chart; may be repeated', repeated)
      .option('--set-string <key=value>', 'the same, always as text', repeated)
      .option('--set-json <key=json>', 'the same, as JSON', repeated)
      .option('--set-file <key=file>', "the same, with a file's content", fileValues)
      .option('--set-literal <key=value>', 'the same, with no meaning for commas and backslashes', repeated)
      .option('--skip-crds', "leave out what is in a chart's crds/")
      .option('--post-renderer <program>', "a program or a Helm plugin that changes a chart's manifests")
      .option('--post-renderer-args <argument>', 'an argument for it; may be repeated', repeated)
      .option('-e, --environment <name>', 'the environment of a helmfile (default: $HELMFILE_ENVIRONMENT, or default)')
      .option('-l, --selector <labels>', "only a helmfile's releases with these labels; may be repeated", repeated),
  );
}

/** Helm takes a comma list. */
function valuesFiles(text: string, earlier: string[] = []): string[] {
  return [...earlier, ...(existsSync(text) ? [text] : text.split(','))];
}

function fileValues(text: string, earlier: ChartOptions['setFile'] = []): ChartOptions['setFile'] {
  const given = text.split(/(?<!\\),/).map((pair) => {
    const [, key, path] = /^((?:\\.|[^\\=])+)=(.+)$/.exec(pair) ?? [];
    if (!key || !path) throw new InvalidArgumentError('Write KEY=FILE.');
    return { key, path: path.replaceAll('\\,', ',') };
  });
  return [...earlier, ...given];
}
